"""What can be screened: families of words, and what is known of them beforehand."""

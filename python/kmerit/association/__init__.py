"""Tests of association, their null models and their priors."""

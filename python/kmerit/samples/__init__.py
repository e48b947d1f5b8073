"""Every input form to one description of samples and labels. For use inside kmerit."""

from kmerit.samples._cohort import Cohort
from kmerit.samples._labels import Classes, is_missing
from kmerit.samples._lists import read_list
from kmerit.samples._loading import load_cohort, load_unlabelled
from kmerit.samples._matrix import read_matrix
from kmerit.samples._reading import read_table
from kmerit.samples._table import Table

__all__ = [
    "Classes",
    "Cohort",
    "Table",
    "is_missing",
    "load_cohort",
    "load_unlabelled",
    "read_list",
    "read_matrix",
    "read_table",
]

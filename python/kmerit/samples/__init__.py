"""Every input form to one description of samples and labels. For use inside kmerit."""

from kmerit.files.spelling import label_key
from kmerit.samples._cells import Groups, is_missing
from kmerit.samples._cohort import Cohort
from kmerit.samples._file_names import has_sequence_ending
from kmerit.samples._lists import read_list, read_named
from kmerit.samples._loading import load_cohort, load_unlabelled
from kmerit.samples._matrix import Matrix, read_matrix
from kmerit.samples._numbers import read_number
from kmerit.samples._phenotypes import Categories, Classes, Phenotype, Quantity
from kmerit.samples._reading import is_frame, is_path, read_table
from kmerit.samples._scales import Scale
from kmerit.samples._table import Table

__all__ = [
    "Categories",
    "Classes",
    "Cohort",
    "Groups",
    "Matrix",
    "Phenotype",
    "Quantity",
    "Scale",
    "Table",
    "has_sequence_ending",
    "is_frame",
    "is_missing",
    "is_path",
    "label_key",
    "load_cohort",
    "load_unlabelled",
    "read_list",
    "read_matrix",
    "read_named",
    "read_number",
    "read_table",
]

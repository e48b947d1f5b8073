import pytest

from kmerit import InputError
from kmerit.models._folds import read_folds

NAMES = list("abcdef")


def test_spellings_of_one_number_are_one_fold():
    table = {"sample": NAMES, "fold": ["1", "１", "1.00", "01", "10", "0"]}
    folds, labels = read_folds(table, NAMES)
    assert (folds.tolist(), labels) == ([1, 1, 1, 1, 2, 0], ["0", "1", "10"])


def test_a_stray_word_among_numbered_folds_is_refused():
    with pytest.raises(InputError, match="'f' is in fold '#DIV/0!'"):
        read_folds({"sample": NAMES, "fold": [*"12121", "#DIV/0!"]}, NAMES)

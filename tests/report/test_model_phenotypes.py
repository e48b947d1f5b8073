"""The pages of models of a quantity and of categories."""

import pytest

import kmerit

NAMES = [f"s{i}" for i in range(40)]
MATRIX = {"sample": NAMES, "x": [0, 1] * 20, "z": [0, 0, 1, 1] * 10}


@pytest.mark.parametrize(
    ("cells", "label_type", "title"),
    [
        (["<=0.5", "4", "1", ">8", "0.5", "8", "1", "8"], None, "Predicted against measured"),
        (["$a$", "<x>", "c", "<x>"] * 2, "categories", "By category"),
    ],
)
def test_pages(cells, label_type, title, tmp_path):
    given = {"matrix": MATRIX, "samples": {"sample": NAMES, "y": cells * 5}}
    page = tmp_path / "page.html"
    kmerit.evaluate(**given, label_type=label_type, folds=2, report=page)
    assert title in page.read_text() and "<x>" not in page.read_text()
    kmerit.train(**given, label_type=label_type, report=page)
    assert "if_present" in page.read_text()

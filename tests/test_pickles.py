"""Estimators that the first release pickled still load, and predict as they did then."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

FOLDER = Path(__file__).with_name("pickles")
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.parametrize("name", [name for name in EXPECTED if name not in ("X", "sequences")])
def test_a_stored_estimator_predicts_as_it_did(name):
    estimator = pickle.loads((FOLDER / f"{name}.pickle").read_bytes())
    if name.startswith("KmerScreen"):
        result = estimator.transform(EXPECTED["sequences"]).toarray()
    else:
        result = getattr(estimator, "predict_proba", estimator.predict)(np.array(EXPECTED["X"]))
    assert result == pytest.approx(np.array(EXPECTED[name]), rel=1e-9)
    assert estimator.get_params()

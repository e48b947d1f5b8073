"""A model trained with a reference knows its features' genes and changes."""

import pytest

import kmerit
from kmerit.cli._demo_data import CAUSAL_GENE


@pytest.fixture(scope="module")
def genes(demo):
    [reference], [gff] = demo.glob("reference.fa*"), demo.glob("*.gff*")
    return {"reference": reference, "gff": gff}


def test_features_and_contributions_are_named_as_a_scan_names_them(cohort, genes, demo, tmp_path):
    kmerit.train(**cohort, **genes, output=tmp_path / "m.kmm")
    model, steps = kmerit.load(tmp_path / "m.kmm"), {}
    columns = ["feature", "start", "gene", "change", "change_in"]
    first = model.features.select(columns).row(0)
    assert first in kmerit.scan(**cohort, **genes, top=4).select(columns).rows()
    assert first[2] == CAUSAL_GENE and first[3]
    model.predict(demo / "genomes", contributions=steps)
    assert (steps["gene"][0], steps["change"][0]) == first[2:4]


def test_consequence_is_co_data_with_a_learned_weight(cohort, genes):
    options = {"method": "ridge", "codata_column": "consequence", "eb_method": "laplace"}
    model = kmerit.train(**cohort, **genes, **options)
    assert model.features["gene"][0] == CAUSAL_GENE
    weights = dict(model.multipliers.select("group", "multiplier").rows())
    assert weights["missense"] < weights["synonymous"]


def test_evaluate_refuses_a_reference_that_would_do_nothing(cohort, genes):
    with pytest.raises(kmerit.InputError, match="no effect"):
        kmerit.evaluate(**cohort, **genes)

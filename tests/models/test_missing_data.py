"""A sample is never called from data that it lacks."""

import random

import polars as pl
import pytest

import kmerit
from support import random_dna

RNG = random.Random(0)
CORE, SITE, OTHER, PLASMID = (random_dna(RNG, n) for n in (5000, 1500, 1000, 600))
MUTANT = SITE[:700] + "ACGTA"["ACGT".index(SITE[700]) + 1] + SITE[701:]
MOSAIC = SITE[:650] + "".join(
    RNG.choice("ACGT") if i % 9 == 0 else SITE[i] for i in range(650, 750)
)
MOSAIC += SITE[750:]


def genome(*contigs):
    return "N".join(contigs)


def trained(resistant, susceptible, **options):
    return kmerit.train(
        [genome(*c) for c in resistant], [genome(*c) for c in susceptible], **options
    )


@pytest.mark.parametrize("method", ["bayes", "ridge", "forest"])
@pytest.mark.parametrize("allele", [MUTANT, MOSAIC], ids=["substitution", "mosaic"])
def test_a_lost_site_is_uncalled(method, allele, tmp_path):
    model = trained([(CORE, allele)] * 12, [(CORE, SITE)] * 28, method=method)
    model.save(tmp_path / "m.kmm")
    masked = SITE[:600] + "N" * 200 + SITE[800:]
    new = [genome(CORE, each) for each in (SITE, allele, "", masked)]
    with pytest.warns(UserWarning, match="2 of 4 .* no known allele"):
        rows = kmerit.load(tmp_path / "m.kmm").predict(new)
    assert rows["prediction"].to_list() == ["B", "A", "B", "B"]
    assert [count > 0 for count in rows["uncalled"]] == [False, False, True, True]
    if method == "bayes":
        assert rows["probability"][2] == pytest.approx(12 / 40)
        with pytest.warns(UserWarning, match="no known allele"):
            assert model.predict(kmerit.Index.build(new, k=31)).equals(rows)


def test_one_unread_base_is_uncalled_and_a_new_allele_is_not():
    model, steps = trained([(CORE, MUTANT)] * 12, [(CORE, SITE)] * 28), {}
    [new_base, _] = sorted(set("ACGT") - {SITE[700], MUTANT[700]})
    new = [genome(CORE, SITE[:700] + base + SITE[701:]) for base in ("N", new_base)]
    with pytest.warns(UserWarning, match="no known allele"):
        assert model.predict(new, contributions=steps)["uncalled"].to_list() == [1, 0]
    assert steps["uncalled"].tolist() == [True, False] and steps["contribution"][0] == 0


def test_a_deletion_seen_in_training_still_counts():
    model = trained([(CORE, MUTANT)] * 10 + [(CORE,)] * 5, [(CORE, SITE)] * 25)
    rows = model.predict([genome(CORE)])
    assert rows.select("prediction", "uncalled").row(0) == ("A", 0)


def test_a_plasmid_counts_when_absent_and_a_broken_assembly_is_warned_of():
    model = trained([(CORE, OTHER, PLASMID)] * 15, [(CORE, OTHER)] * 25)
    with pytest.warns(UserWarning, match="1 of 3 .* may be incomplete"):
        rows = model.predict([genome(CORE, OTHER), genome(CORE), genome(CORE, PLASMID)])
    assert rows["probability"][0] < 0.1 and rows["uncalled"].sum() == 0
    assert rows["familiar"].to_list() == [True, False, True]


def test_cross_validation_leaves_the_same_features_uncalled():
    contigs = [(CORE, MUTANT)] * 12 + [(CORE, SITE)] * 27 + [(CORE,)]
    table = pl.DataFrame(
        {"sequence": [genome(*c) for c in contigs], "drug": [*"R" * 12, *"S" * 28]}
    )
    table = table.with_columns(sample=pl.format("s{}", pl.int_range(40)), fold=pl.int_range(40) % 2)
    held = {}
    kmerit.evaluate(samples=table, label="drug", folds=table, predictions=held)
    assert held["probability"][-1] == pytest.approx(6 / 20)

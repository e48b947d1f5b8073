"""`find_loci` on cohorts whose causes are known."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import kmerit
from kmerit.index import kinship
from loci.clones import SPACING, classes, clonal, genomes, matrix, table
from support import cli

SIZE = 240


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Sites 0 and 2 are causes in gene `one`, and 20 in `two`. 40, in `twin`, has the samples of
    20, and 60 is a passenger of 0."""
    rng, folder = np.random.default_rng(5), tmp_path_factory.mktemp("loci")
    sites, lineage = clonal(rng, SIZE, changes=2)
    sites[:, [0, 2, 20]] = rng.random((SIZE, 3)) < 0.3
    sites[:, 40], sites[:, 60] = sites[:, 20], sites[:, 0] ^ (rng.random(SIZE) < 0.1)
    reference, sequences = genomes(rng, sites)
    level = sites[:, [0, 2, 20]] @ [3, 2, -1.5] + rng.normal(size=SIZE) + 0.2 * lineage
    drug = classes(sites[:, 0] ^ (rng.random(SIZE) < 0.05))
    samples = table(level=level, drug=drug, copy=1 * sites[:, 2], chance=rng.normal(size=SIZE))
    (folder / "reference.fa").write_text(f">c\n{reference}\n")
    (folder / "genomes.fa").write_text("".join(f">{n}\n{s}\n" for n, s in sequences.items()))
    genes = {"one": 0, "two": 20, "twin": 40, "rider": 60}
    rows = (
        f"c\t.\tCDS\t{SPACING * j + 1}\t{SPACING * j + 180}\t.\t+\t0\tID={name};gene={name}\n"
        for name, j in genes.items()
    )
    (folder / "genes.gff").write_text("##gff-version 3\n" + "".join(rows))
    kmerit.Index.build(folder / "genomes.fa", k=31).save(folder / "index.kmi")
    given = {"samples": samples, "reference": folder / "reference.fa", "gff": folder / "genes.gff"}

    def find(source=folder / "index.kmi", label="level", **more):
        return kmerit.find_loci(source, label=label, **given | more)

    return SimpleNamespace(find=find, sites=sites, folder=folder, sequences=sequences, **given)


def test_each_cause_is_a_signal_and_a_gene_is_a_locus(study, tmp_path):
    loci = study.find(members=tmp_path / "members.tsv")
    assert loci["locus"].to_list() == [1, 1, 2]
    assert loci["gene"].to_list()[:2] == ["one", "one"]
    assert {loci["gene"][2], loci["other_genes"][2]} == {"two", "twin"}
    assert np.all(loci["effect_low"].to_numpy() < [3, 2, -1.5])
    assert np.all(loci["effect_high"].to_numpy() > [3, 2, -1.5])
    assert loci["origins"].min() > 10 and loci["p_signal"].min() > 0.9
    members = pl.read_csv(tmp_path / "members.tsv", separator="\t")
    assert members["signal"].to_list() == [1, 1, 2, 2, 3, 3, 3, 3]
    assert members["p_member"].sum() == pytest.approx(3, abs=0.01)


def test_the_effect_is_that_of_the_change_whichever_allele_leads(study):
    """Two changes at one site: only the run that lacks both marks all the resistant samples."""
    sequences, rng = dict(study.sequences), np.random.default_rng(6)
    for name in np.array([*sequences])[study.sites[:, 0] & (rng.random(SIZE) < 0.5)].tolist():
        text = sequences[name]
        sequences[name] = text[:SPACING] + "CGTA"["ACGT".index(text[SPACING])] + text[SPACING + 1 :]
    [row] = study.find(sequences, "drug", k=31).to_dicts()
    assert (row["gene"], row["change_in"], row["enriched"]) == ("one", "others", "S")
    assert row["effect_low"] > 3


def test_no_result_depends_on_order_threads_shards_or_memory(study, tmp_path):
    expected = study.find()
    backwards = dict(reversed(study.sequences.items()))
    assert_frame_equal(study.find(backwards, k=31, threads=1), expected, check_exact=True)
    for shard in (1, 2, 3):
        part = kmerit.Index.build(study.folder / "genomes.fa", k=31, shard=f"{shard}/3")
        part.save(tmp_path / f"{shard}.kmi")
    done = cli("merge", "1.kmi", "2.kmi", "3.kmi", "-o", "all.kmi", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert_frame_equal(study.find(tmp_path / "all.kmi", memory="8G"), expected, check_exact=True)
    distributed = pytest.importorskip("distributed")
    with distributed.Client(processes=False, n_workers=1, dashboard_address=None) as client:
        found = study.find(tmp_path / "all.kmi", client=client)
    assert_frame_equal(found, expected, check_exact=True)


def test_the_iterative_kinship_finds_the_same(study, monkeypatch):
    expected = study.find()
    monkeypatch.setattr(kinship, "MAX_DENSE", 0)
    found = study.find()
    assert found["feature"].equals(expected["feature"])
    assert np.allclose(found["adjusted_log10_p"], expected["adjusted_log10_p"], rtol=0.05)


def test_a_list_shifts_a_tie_but_buries_nothing(study, tmp_path):
    chances = {}
    for listed in ("two", "twin"):
        study.find(genes=[listed], members=tmp_path / "members.tsv")
        members = pl.read_csv(tmp_path / "members.tsv", separator="\t")
        chances[listed] = members.filter(gene="two")["p_member"].sum()
    assert chances["two"] > 0.52 > 0.48 > chances["twin"] > 0.05
    assert study.find(genes=["rider"])["feature"][:2].equals(study.find()["feature"][:2])


def test_labels_of_both_kinds_a_covariate_and_the_page(study, tmp_path):
    summary, page = {}, tmp_path / "loci.html"
    labels = ["drug", "level", "chance"]
    loci = study.find(label=labels, covariate="copy", summary=summary, report=page)
    assert loci["label"].to_list() == ["drug", "level", "level"]
    assert loci["n_a"].null_count() == 2 and loci["mean_with"].null_count() == 1
    assert [facts["loci"] for facts in summary["labels"]] == [1, 2, 0]
    assert 0.5 < summary["labels"][2]["detectable_effect"] < 1.5
    text = page.read_text()
    assert text.count("QQ plot<") == text.count("Along the reference<") == 3


def test_a_censored_quantity_keeps_its_effect(study):
    level = study.samples["level"]
    cells = [f">{2.5}" if value > 2.5 else f"{value:.3f}" for value in level]
    loci = study.find(samples=table(level=cells))
    assert loci["effect_low"][0] < 3 < loci["effect_high"][0]
    assert loci["mean_with"][0] > 2.5


def test_mixed_up_samples_do_not_hide_a_cause():
    rng = np.random.default_rng(7)
    sites = clonal(rng, 400)[0]
    sites[:, 0] = rng.random(400) < 0.3
    level, summary = 0.9 * sites[:, 0] + rng.normal(size=400), {}
    level[rng.choice(400, 4, replace=False)] += [25, -25, 25, -25]
    given = {"samples": table(level=level), "label": "level", "summary": summary}
    assert kmerit.find_loci(matrix=matrix(sites), **given)["feature"].to_list() == ["f0"]
    assert 4 <= summary["labels"][0]["outliers"] < 15


def test_categories_stand_each_against_the_rest():
    rng = np.random.default_rng(8)
    sites, kind = clonal(rng, 150)[0], rng.integers(3, size=150)
    kind[0] = 3
    sites[:, :3] = kind[:, np.newaxis] == np.arange(3)
    given = {"samples": table(kind=np.array([*"abcd"])[kind]), "label_type": "categories"}
    loci = kmerit.find_loci(matrix=matrix(sites), label="kind", **given)
    assert loci.select("label", "feature").rows() == [
        (f"kind={'abc'[j]}", f"f{j}") for j in range(3)
    ]


@pytest.mark.filterwarnings("ignore:.*arose only once")
def test_null_traits_seldom_give_a_locus():
    rng = np.random.default_rng(9)
    sites, lineage = clonal(rng, 400, lineages=12)
    traits = {}
    for run in range(40):
        trait = rng.normal(size=12)[lineage] * (run % 2) + rng.normal(size=400)
        traits[f"t{run}"] = classes(trait > np.quantile(trait, [0.98, 0.95, 0.5][run % 3]))
    loci = kmerit.find_loci(matrix=matrix(sites), samples=table(**traits), label=[*traits])
    assert len(set(loci["label"])) <= 4


@pytest.mark.filterwarnings("ignore:.*arose only once")
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["scattered", "clade", "plasmid"])
def test_the_cause_of_an_outbreak_comes_first(kind, seed):
    """60 near-identical genomes, of which two have the wrong label."""
    rng = np.random.default_rng(seed)
    sites = clonal(rng, 60, lineages=1, changes=1)[0]
    cause = rng.random(60) < 0.4
    if kind == "clade":
        cause = sites[:, np.abs(sites.mean(axis=0) - 0.4).argmin()]
    sequences = genomes(rng, sites if kind != "scattered" else np.column_stack([sites, cause]))[1]
    if kind == "plasmid":
        plasmid = "N" + "".join(rng.choice([*"ACGT"], 5000))
        sequences = {
            n: s + plasmid * int(c) for (n, s), c in zip(sequences.items(), cause, strict=True)
        }
    is_case = cause ^ np.isin(np.arange(60), rng.choice(60, 2, replace=False))
    loci = kmerit.find_loci(sequences, samples=table(drug=classes(is_case)), label="drug", k=31)
    assert loci.height == 1
    assert loci["n_a"][0] in ((cause & is_case).sum(), (~cause & is_case).sum())
    assert loci["n_a"][0] + loci["n_b"][0] in (cause.sum(), (~cause).sum())


def test_one_origin_is_warned_of():
    sites, lineage = clonal(np.random.default_rng(10), 120)
    with pytest.warns(UserWarning, match="cannot be told from its lineage"):
        loci = kmerit.find_loci(
            matrix=matrix(sites), samples=table(drug=classes(lineage == 1)), label="drug"
        )
    assert loci["origins"].to_list() == [1]


def test_identical_samples_give_no_locus():
    summary, sequences = {}, genomes(np.random.default_rng(11), np.zeros((12, 3), bool))[1]
    samples = table(drug=classes(np.arange(12) < 6))
    assert kmerit.find_loci(sequences, samples=samples, label="drug", summary=summary).is_empty()
    assert "says little" in summary["notes"][-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"samples": table(level=[0.5, 1.5, 2.7, 3.1])}, "too few"),
        ({"tree": "tree.nwk"}, "--report"),
        ({"features": "burden", "genes": ["one"]}, "not gene burdens"),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_refusals(study, options, message):
    with pytest.raises(kmerit.InputError, match=message):
        study.find(**options)


def test_a_gene_lost_in_many_ways_is_found_by_its_burden(study):
    sequences, rng = dict(study.sequences), np.random.default_rng(12)
    broken = rng.choice(SIZE, 40, replace=False)
    for number, name in enumerate(np.array([*sequences])[broken].tolist()):
        at = 20 * SPACING + 10 + 4 * number
        sequences[name] = sequences[name][:at] + sequences[name][at + 1 :]
    samples = table(drug=classes(np.isin(np.arange(SIZE), broken)))
    loci = study.find(sequences, "drug", samples=samples, k=31, features="burden")
    assert loci.select("feature", "gene").row(0) == ("two:loss", "two")

"""Products with bit patterns, and the iterative mixed model against the dense one."""

import numpy as np
import pytest

import kmerit
from kmerit import _core
from kmerit._bits import pack, unpack
from kmerit.association.relatedness import relatedness
from kmerit.index import kinship
from lineages import Lineages

N = 700


@pytest.fixture(scope="module")
def cohort():
    return Lineages(N, features=900)


@pytest.fixture
def iterative(monkeypatch):
    return lambda: monkeypatch.setattr(kinship, "MAX_DENSE", 0)


@pytest.mark.parametrize(("n", "width"), [(1, 1), (64, 9), (130, 17), (2100, 41), (4200, 2)])
def test_products_and_selections_match_plain_ones(n, width):
    rng = np.random.default_rng(n)
    x = rng.random((600, n)) < rng.choice([0, 0.004, 0.3, 0.5, 0.9, 0.997, 1], (600, 1))
    patterns, ids = _core.Patterns.from_rows(pack(x), n), rng.permutation(600).astype(np.uint32)
    by_sample, by_pattern = (1.0 * rng.integers(-99, 99, (rows, width)) for rows in (n, 600))
    assert (patterns.sums(ids, by_sample, 2) == x[ids] @ by_sample).all()
    assert (patterns.totals(ids, by_pattern, 2) == x[ids].T @ by_pattern).all()
    samples = rng.permutation(n)[: n // 2 + 1].astype(np.uint32)
    chosen = patterns.select(ids, samples, 2).rows(np.arange(600, dtype=np.uint32))
    assert (unpack(chosen, len(samples)) == x[ids][:, samples]).all()


def test_the_product_is_that_of_the_matrix(cohort):
    rng = np.random.default_rng(0)
    some = kinship.Kinship(cohort.index._parts, rng.permutation(N)[:300], 2)
    columns, matrix = rng.normal(size=(300, 3)) * [1, 1e-9, 1e9], some.matrix()
    np.testing.assert_allclose(some.times(columns), matrix @ columns, 1e-6)
    assert some.mean_diagonal == pytest.approx(matrix.diagonal().mean())


@pytest.mark.parametrize(("n", "width"), [(1, 1), (64, 4), (130, 9), (900, 21)])
def test_a_product_along_any_tree_matches_a_plain_one(n, width):
    rng = np.random.default_rng(n)
    x = rng.random((600, n)) < rng.choice([0, 0.004, 0.3, 0.5, 0.9, 0.997, 1], (600, 1))
    ids, samples = (rng.permutation(each)[: each // 2 + 1].astype(np.uint32) for each in x.shape)
    parents = rng.integers(np.arange(len(samples)) + 1).astype(np.uint32)
    weights = rng.integers(99, size=len(ids), dtype=np.uint64)
    values = 1.0 * rng.integers(-999, 999, (len(samples), width))
    stream = _core.Patterns.from_rows(pack(x), n).changes(ids, samples, parents, 2)
    product = _core.Patterns.product_of_changes((stream, weights), parents, values, 4.0, 3)
    x = x[ids][:, samples]
    assert (product == x.T @ (weights[:, np.newaxis] * np.rint(x @ values / 4))).all()


def related_genomes(n, mutations):
    rng = np.random.default_rng(0)
    genomes = [rng.integers(4, size=3000)]
    for _ in range(n - 1):
        genomes.append(genomes[rng.integers(max(0, len(genomes) - 9), len(genomes))].copy())
        genomes[-1][rng.integers(3000, size=mutations)] ^= 1
    return {f"s{i}": "".join(np.array([*"ACGT"])[genomes[i]]) for i in rng.permutation(n)}


@pytest.mark.parametrize(("k", "mutations", "is_along_a_tree"), [(31, 2, True), (6, 9000, False)])
def test_relatives_shorten_the_product_and_change_no_digit(k, mutations, is_along_a_tree):
    parts, rng = (
        kmerit.Index.build(related_genomes(300, mutations), k=k)._parts,
        np.random.default_rng(1),
    )
    samples, columns = rng.permutation(300)[:250], rng.normal(size=(250, 11))
    chosen, plain = (kinship.Kinship(parts, samples, 2) for _ in range(2))
    plain._descent = None
    assert (chosen._descent is not None) == is_along_a_tree
    assert (chosen.times(columns) == plain.times(columns)).all()


@pytest.mark.parametrize("is_dense", [True, False])
def test_forms_solutions_and_determinants_match_numpy(cohort, iterative, is_dense):
    if not is_dense:
        iterative()
    related, matrix = relatedness(cohort.index._parts, np.arange(N), 2), cohort.kinship()
    assert related.is_exact == is_dense
    columns = np.column_stack([np.ones(N), cohort.trait(), cohort.x[:, [3, 3, 800]], np.zeros(N)])
    rotated, (values, weights) = related.rotate(columns), related.spectrum()
    for h in (0.2, 0.9):
        covariance = h * matrix + (1 - h) * np.eye(N)
        inverse = np.linalg.inv(covariance)
        solved = inverse @ columns
        forms = np.square(rotated.coordinates).T @ (1 / (h * rotated.values + 1 - h))
        np.testing.assert_allclose(forms, (columns * solved).sum(axis=0), 2e-3)
        assert np.linalg.norm(rotated.power(h, -1) - solved) < 0.02 * np.linalg.norm(solved)
        determinant = weights @ np.log(h * values + 1 - h)
        assert determinant == pytest.approx(np.linalg.slogdet(covariance)[1], rel=0.03)
        assert related.diagonal(h).mean() == pytest.approx(inverse.diagonal().mean(), rel=0.03)
        assert np.square(related.probes(h, 40)).mean() == pytest.approx(
            inverse.diagonal().mean(), rel=0.05
        )
    np.testing.assert_allclose(related.components(5)[0], np.linalg.eigvalsh(matrix)[:-6:-1], 1e-6)


@pytest.mark.parametrize("adjust", ["pcs", "lmm"])
def test_an_iterative_scan_agrees_with_the_dense_one(cohort, iterative, adjust):
    options = {"adjust": adjust, "components": 5} if adjust == "pcs" else {"adjust": adjust}
    y, summaries = cohort.trait(), [{}, {}]
    options |= {"covariate": "age", "permutations": 40}
    dense = cohort.scan(y, **options, summary=summaries[0])
    iterative()
    both = dense.join(cohort.scan(y, **options, summary=summaries[1]), "feature")
    both = both.sort("adjusted_log10_p")
    ratios = (both["adjusted_log10_p_right"] / both["adjusted_log10_p"]).to_numpy()
    np.testing.assert_allclose(ratios[:10], 1, atol=0.05)
    assert np.nanmedian(np.abs(ratios - 1)) < 0.1
    facts = [summary["labels"][0] for summary in summaries]
    assert facts[1]["iterative"]
    assert facts[1].get("heritability", 0) == pytest.approx(
        facts[0].get("heritability", 0), abs=0.02
    )
    assert facts[1]["family_wise_log10_p"] == pytest.approx(
        facts[0]["family_wise_log10_p"], rel=0.25
    )


def test_iterative_results_depend_on_neither_shards_nor_order(iterative, tmp_path):
    cohort, paths = Lineages(150), [tmp_path / f"{shard}.kmi" for shard in (1, 2)]
    backwards = dict(reversed(cohort.sequences.items()))
    for shard, path in enumerate(paths, 1):
        kmerit.Index.build(backwards, k=21, stranded=True, shard=f"{shard}/2").save(path)
    iterative()
    y, merged = cohort.trait(), kmerit.Index.merge(paths, tmp_path / "all.kmi")
    assert cohort.scan(y, merged, adjust="lmm", threads=1).equals(cohort.scan(y, adjust="lmm"))


def test_a_solution_that_is_cut_short_says_so(cohort, iterative, monkeypatch):
    iterative()
    monkeypatch.setattr("kmerit.association._iterative._MAX_STEPS", 1)
    related = relatedness(cohort.index._parts, np.arange(N), 2)
    with pytest.warns(UserWarning, match="did not settle"):
        related.rotate(cohort.trait()[:, np.newaxis], 0.99)


def test_identical_genomes_have_no_kinship(iterative):
    index = kmerit.Index.build({f"s{n}": "ACGGTCATTGCAGT" for n in range(12)}, k=5)
    table = {"sample": index.samples, "y": [0, 1] * 6}
    for force in (lambda: None, iterative):
        force()
        for adjust in ("lmm", "pcs"):
            frame = kmerit.scan(index, samples=table, adjust=adjust, min_frequency=0)
            assert set(frame["adjusted_log10_p"]) == {0}

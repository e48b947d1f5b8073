"""The searched families and `presence`, against enumeration and regular expressions."""

import random
import re
from functools import cache
from itertools import combinations, product

import numpy as np
import pytest

from kmerit import InputError, _core
from kmerit._options.features import SEARCHED, Extents
from kmerit.features.families import parse, presence, search
from support import random_dna, shared

CODES = {base: base for base in "ACGT"} | dict(
    R="AG", Y="CT", S="CG", W="AT", K="GT", M="AC", B="CGT", D="AGT", H="ACT", V="ACG", N="ACGT"
)
COMPLEMENT = str.maketrans("ACGTRYSWKMBDHVN", "TGCAYRSWMKVHDBN")


def samples(sequences):
    return _core.Samples.from_strings([str(i) for i in range(len(sequences))], sequences)


def run(a, b, family, **options):
    in_a = np.arange(len(a) + len(b)) < len(a)
    return search(samples(a + b), family, in_a, ~in_a, **{"threads": 1} | options)


def ranked(found, totals, class_prior=0.5, shape=(1, 1)):
    """(feature, n_a, n_b, p_causal), best first."""
    rows = []
    for part in found:
        columns = _core.score_cells(
            part.n_a * 1.0, part.n_b * 1.0, *totals, class_prior, part.causal_prior, shape, 1
        )
        rows += zip(
            -columns["score"], part.features, part.n_a, part.n_b, columns["p_causal"], strict=True
        )
    return [row[1:] for row in sorted(rows)]


def strands(word, stranded):
    return [word] if stranded else [word, word.translate(COMPLEMENT)[::-1]]


@cache
def pattern(word, stranded):
    spelled = ("".join(f"[{CODES[x]}]" for x in strand) for strand in strands(word, stranded))
    return re.compile("|".join(spelled))


def has(sequence, feature, stranded):
    if "@" in feature:
        word, first, *last = re.split("[@-]", feature)
        end = int((last or [first])[0]) - 1 + len(word)
        return bool(pattern(word, True).search(sequence[int(first) - 1 : end]))
    return all(pattern(word, stranded).search(sequence) for word in feature.split("&"))


def words(length):
    return ["".join(word) for word in product("ACGT", repeat=length)]


def members(family, extents, k, stranded, longest):
    """Every (length, spelling) of a family."""
    if family == "anchored":
        return {
            (n, f"{word}@{start}" + f"-{start + width - 1}" * (width > 1))
            for n in range(1, extents.anchored_length + 1)
            for word, width in product(words(n), extents.anchored_ranges)
            for start in range(1, longest + 3 - n - width)
        }
    if family == "pairs":
        singles = {n: sorted({min(strands(word, stranded)) for word in words(n)}) for n in k}
        return {(n, "&".join(pair)) for n in k for pair in combinations(singles[n], 2)}
    if family == "gapped":
        spans = range(1, extents.gapped_span + 1)
        half = ["ACGT"] * extents.half_length
        layouts = [half + ["N"] * gap + half for gap in range(extents.max_spacer + 1)] + [
            layout
            for span in spans
            for layout in product(["ACGT", "N"], repeat=span)
            if layout.count("ACGT") == extents.gapped_bases
        ]
    else:
        layouts = [
            layout
            for length in range(1, extents.max_length + 1)
            for layout in product(["ACGT", "RYSWKMBDHVN"], repeat=length)
            if length - layout.count("ACGT") <= extents.max_degenerate
        ]
    spelled = ("".join(word) for layout in layouts for word in product(*layout))
    return {(len(x), min(strands(x, stranded))) for x in spelled if x.strip("N") == x}


def messy(rng, count, longest, planted=""):
    """Ragged sequences with unknown letters, repeats and a planted word."""
    sequences = []
    for _ in range(count):
        weights = rng.choice([(8, 8, 8, 8, 1), (9, 1, 1, 9, 0)])
        letters = rng.choices("ACGTN", weights, k=rng.randint(0, longest))
        letters.insert(rng.randint(0, len(letters)), planted * (rng.random() < 0.6))
        sequences.append("".join(letters))
    return sequences


CASES = [
    ("gapped", Extents(gapped_bases=3, gapped_span=6, half_length=2, max_spacer=4), None, 45),
    ("gapped", Extents(gapped_bases=4, gapped_span=6, half_length=1, max_spacer=36), None, 45),
    ("gapped", Extents(gapped_bases=1, gapped_span=3, half_length=1, max_spacer=0), None, 5),
    ("iupac", Extents(max_length=7, max_degenerate=0), None, 70),
    ("iupac", Extents(max_length=5, max_degenerate=1), None, 70),
    ("iupac", Extents(max_length=5, max_degenerate=2), None, 20),
    ("iupac", Extents(max_length=4, max_degenerate=4), None, 10),
    ("iupac", Extents(max_length=2, max_degenerate=3), None, 4),
    ("anchored", Extents(anchored_length=3), None, 12),
    ("anchored", Extents(anchored_length=4, anchored_ranges=(2, 30)), None, 2),
    ("pairs", Extents(), [1, 2, 3], 40),
    ("pairs", Extents(), [4], 12),
]


@pytest.mark.parametrize("stranded", [False, True])
@pytest.mark.parametrize("case", range(len(CASES)))
def test_the_top_equals_brute_force(case, stranded):
    family, extents, k, longest = CASES[case]
    rng = random.Random(2 * case + stranded)
    for totals in [(3, 3), (rng.randint(65, 140), rng.randint(5, 90))]:
        a, b = messy(rng, totals[0], longest, "CACGTG"), messy(rng, totals[1], longest)
        everything = sorted(members(family, extents, k, stranded, max(map(len, a + b))))
        lengths, features = (np.array(column) for column in zip(*everything, strict=True))
        n_a, n_b = (
            np.bitwise_count(presence(samples(x), features, stranded=stranded)).sum(1, np.uint32)
            for x in (a, b)
        )
        for row in rng.sample(range(len(features)), min(len(features), 40)):
            assert n_a[row] == sum(has(x, features[row], stranded) for x in a)
        sizes = dict(zip(*np.unique(lengths, return_counts=True), strict=True))
        for top in (0, 1, 20, 900):
            class_prior = rng.choice([0.5, 0.5, 0.05, 1])
            shape = rng.choice([(1, 1), (1, 1), (0.1, 6), (5, 0.4), (0.02, 0.02)])
            causal_prior, min_frequency = rng.choice([None, None, 0.9]), rng.choice([0, 0, 0.25])
            scores = np.empty(len(features))
            for length, size in sizes.items():
                rows, prior = lengths == length, causal_prior or min(0.5, 10 / size)
                cells = n_a[rows] * 1.0, n_b[rows] * 1.0
                scores[rows] = _core.score_cells(*cells, *totals, class_prior, prior, shape, 1)[
                    "score"
                ]
            order = np.lexsort((features, -scores))
            minor = np.minimum(n_a + n_b, sum(totals) - n_a - n_b)
            shown = (n_a + n_b > 0) & (minor >= min_frequency * sum(totals))
            order = order[shown[order]][: top or None]
            found = run(
                a,
                b,
                family,
                k=k,
                stranded=stranded,
                extents=extents,
                top=top,
                class_prior=class_prior,
                shape=shape,
                causal_prior=causal_prior,
                min_frequency=min_frequency,
            )
            assert {part.length: part.screened for part in found} == sizes
            assert all(part.proven and part.visited <= part.screened for part in found)
            for part in found:
                rows = order[lengths[order] == part.length]
                assert part.features == features[rows].tolist()
                assert np.array_equal([part.n_a, part.n_b], [n_a[rows], n_b[rows]])


def test_long_degenerate_words_are_counted_exactly():
    rng = random.Random(0)
    site = random_dna(rng, 30)
    a = [random_dna(rng, rng.randrange(70)) + site[:9] + x + site[10:] for x in "AG" * 20]
    b = [site[:9] + "C" + site[10:] for _ in range(20)] + [site[:29], site[1:]] * 10
    found = run(a, b, "iupac", extents=Extents(max_length=30), causal_prior=0.5, top=3000)
    assert parse([site[:9] + "R" + site[10:]])[0].feature in found[-1].features
    for feature, n_a, n_b, _ in ranked(found, (40, 40))[::20]:
        assert [n_a, n_b] == [sum(has(x, feature, False) for x in side) for side in (a, b)]


@pytest.mark.parametrize("stranded", [False, True])
def test_presence_equals_regular_expressions(stranded):
    rng = random.Random(1)
    sequences = messy(rng, 130, 150)

    def blurred(length):
        source = rng.choice([x for x in sequences if len(x) >= length])
        start, share = rng.randint(0, len(source) - length), rng.choice([0, 0.1, 0.6, 1])
        return start, "".join(
            rng.choice([x for x in CODES if base in CODES[x]] + ["N"] * 4)
            if rng.random() < share
            else base
            for base in source[start : start + length].replace("N", "A")
        )

    features = ["N", "A" + "N" * 40 + "T", "A@151", "A@1-4000000000"]
    for length in [1, 2, 5, 7, 8, 12, 31, 32, 33, 63, 100] * 8:
        start, word = blurred(length)
        features += [word, f"{word}@{start + 1}", f"{word}@{max(1, start - 2)}-{start + 1}"]
        features += [f"{word}&{blurred(4)[1]}", strands(word, False)[1]]
    rows = presence(samples(sequences), features, stranded=stranded, threads=2)
    bits = np.unpackbits(rows.view(np.uint8), axis=1, bitorder="little")
    for feature, row in zip(features, bits, strict=True):
        assert row.tolist() == [has(x, feature, stranded) for x in sequences] + [0] * 62, feature


def test_presence_in_samples_too_long_to_hold_together():
    words = [random_dna(random.Random(seed), 31) for seed in range(5)]
    rows = presence(samples(["A" * 2_500_000 + word for word in words]), words)
    assert rows.ravel().tolist() == [1, 2, 4, 8, 16]


def test_presence_of_nothing():
    assert presence(samples(["ACGT"]), []).shape == (0, 1)
    assert presence(samples(["ACGT"]).select([]), ["A"]).shape == (1, 0)


def test_spellings():
    assert parse([" uguaauc\r", "TGTNNNATC", "TRTWATC", "ttg@031-31", "TTATC & CAGCTG"]) == [
        ("GATTACA", "exact", 7),
        ("GATNNNACA", "gapped", 9),
        ("GATWAYA", "iupac", 7),
        ("TTG@31", "anchored", 3),
        ("CAGCTG&GATAA", "pairs", 6),
    ]
    assert parse(["TTT&GGG"], stranded=True)[0].feature == "GGG&TTT"


@pytest.mark.parametrize(
    "spelling", ["", "GAXT", "GA T", "GT@", "GT@0", "GT@5-3", "@4", "GT&", "A&C&G", "A&C@3", "Aé"]
)
def test_bad_spellings_are_refused(spelling):
    with pytest.raises(InputError, match="is not a feature"):
        presence(samples(["ACGT"]), [spelling])


def plant(rng, *words, length=60):
    """A random sequence with each word in its own stretch."""
    step = length // max(len(words), 1)
    parts = []
    for word in words or [""]:
        flanks, place = random_dna(rng, step - len(word)), rng.randint(0, step - len(word))
        parts.append(flanks[:place] + word + flanks[place:])
    return "".join(parts)


def test_a_planted_pair_whose_words_say_nothing_alone():
    rng = random.Random(2)
    a = [plant(rng, *words) for words in [("CAGCTG", "GATAAG"), ()] * 150]
    b = [plant(rng, word) for word in ["CAGCTG", "GATAAG"] * 150]
    assert ranked(run(a, b, "pairs"), (300, 300))[0][0] == "CAGCTG&CTTATC"


def test_a_planted_dyad():
    rng = random.Random(3)
    a = [plant(rng, "CGG" + random_dna(rng, 11) + "CCG") for _ in range(100)]
    b = [plant(rng) for _ in range(100)]
    assert ranked(run(a, b, "gapped"), (100, 100))[0][0] == "CGG" + "N" * 11 + "CCG"


@pytest.fixture(scope="module")
def planted():
    rng = random.Random(4)
    a = [plant(rng, rng.choice(["GATAAG", "GATTAG", "C"])) for _ in range(200)]
    return a, [plant(rng) for _ in range(150)]


def contents(found):
    return [(x.features, x.n_a.tolist(), x.n_b.tolist(), x.visited, x.proven) for x in found]


@pytest.mark.parametrize("family", SEARCHED)
def test_budgets_are_exact_at_any_thread_count(planted, family):
    whole = run(*planted, family, top=50)
    needed = sum(part.visited for part in whole)
    assert contents(run(*planted, family, top=50, budget=needed, threads=3)) == contents(whole)
    for budget in (1, needed // 3, needed - 1):
        one, many = (run(*planted, family, top=50, budget=budget, threads=n) for n in (1, 4))
        assert contents(one) == contents(many)
        assert sum(part.visited for part in one) == budget
        assert not any(part.proven for part in one)


@pytest.mark.parametrize("family", ["iupac", "pairs"])
def test_the_bound_prunes(planted, family):
    found = run(*planted, family, top=5)
    assert sum(x.visited for x in found) < 0.01 * sum(x.screened for x in found)


@pytest.mark.parametrize("family", SEARCHED)
def test_unlabelled_samples_and_order_change_nothing(planted, family):
    a, b = planted
    labels = np.array([0] * len(a) + [1] * len(b) + [2] * 20)
    order = np.random.default_rng(0).permutation(len(labels))
    mixed = samples(a + b + ["GATAAG" * 30] * 20).select(order.tolist())
    found = search(mixed, family, labels[order] == 0, labels[order] == 1)
    assert ranked(found, (200, 150)) == ranked(run(a, b, family), (200, 150))


@pytest.mark.parametrize("family", SEARCHED)
def test_samples_too_short_for_any_feature(family):
    assert not any(part.features for part in run(["", ""], [""], family))


@pytest.mark.parametrize(
    ("family", "options", "message"),
    [
        ("exact", {}, "choose gapped"),
        ("iupac", {"extents": {"max_length": 31}}, "max_length must be from 1 to 30"),
        ("iupac", {"extents": {"max_degenerate": 5}}, "max_degenerate"),
        ("iupac", {"extents": {"max_degenerate": -1}}, "max_degenerate"),
        ("gapped", {"extents": {"gapped_span": 5}}, "gapped_span must be from 6"),
        ("gapped", {"extents": {"gapped_bases": 10, "gapped_span": 32}}, "20160075 ways"),
        ("anchored", {"extents": {"anchored_ranges": ()}}, "at least one"),
        ("anchored", {"extents": {"anchored_ranges": (0, 1)}}, "anchored_ranges"),
        ("pairs", {"k": [32]}, "k must be from 1 to 31"),
        ("pairs", {"budget": 0}, "budget"),
        ("pairs", {"top": -1}, "top"),
        ("pairs", {"sought": 0}, "sought"),
        ("pairs", {"causal_prior": 2}, "causal_prior"),
        ("pairs", {"min_frequency": 5}, "min_frequency"),
    ],
)
def test_bad_options_are_refused(family, options, message):
    with pytest.raises(InputError, match=message):
        run(
            ["ACGT"],
            ["ACGT"],
            family,
            **options | {"extents": Extents(**options.get("extents", {}))},
        )


def test_genomes_are_refused_where_they_make_no_sense(tmp_path):
    genome = random_dna(random.Random(5), 1000) * 1000
    with pytest.raises(InputError, match="too many pairs"):
        run([genome], [genome], "pairs", k=[31])
    with pytest.raises(InputError, match="at most 100000 letters"):
        run([genome], [genome], "anchored")
    (tmp_path / "one.fa").write_text(">1\nACGT\n")
    (tmp_path / "two.fa").write_text(">1\nACGT\n>2\nACGT\n")
    files = _core.Samples.from_files(["x", "y"], [[tmp_path / "one.fa"], [tmp_path / "two.fa"]], 1)
    with pytest.raises(InputError, match='"y" has 2 records'):
        search(files, "anchored", np.array([True, False]), np.array([False, True]))


def test_too_many_letters_are_refused():
    many = samples(["ACGT" * 500_000]).select([0] * 51)
    with pytest.raises(InputError, match="at most 100000000 letters"):
        search(many, "gapped", np.arange(51) < 9, np.arange(51) >= 9)


def anchored_in(name):
    a, b = (
        _core.Samples.from_records(shared("sequences", name, f"train_{side}.fa.gz"), 1).strings(1)
        for side in ("pos", "neg")
    )
    return [row[0] for row in ranked(run(a, b, "anchored", top=5000), (len(a), len(b)))]


@pytest.mark.parametrize(
    ("name", "site"), [("splice_donor", "GT@31"), ("splice_acceptor", "AG@29")]
)
def test_splice_sites(name, site):
    assert next(x for x in anchored_in(name) if x.index("@") == 2) == site


def test_the_pribnow_box():
    word, *starts = re.split("[@-]", next(x for x in anchored_in("ecoli_sigma70") if x[6:7] == "@"))
    assert word == "TATAAT"
    assert all(44 <= int(start) <= 53 for start in starts)

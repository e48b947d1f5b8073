"""Looking up named sequences in an index, whole or by a share of their k-mers."""

import random

import numpy as np
import pytest

import kmerit
from kmerit import Index, InputError
from support import cli, random_dna, reverse_complement

K = 15
RNG = random.Random(5)
GENE = random_dna(RNG, 300)


def mutated(changes):
    letters = list(GENE)
    for place in RNG.sample(range(len(GENE)), changes):
        letters[place] = reverse_complement(letters[place])
    return "".join(letters)


SAMPLES = {f"s{n}": random_dna(RNG, 50) + mutated(n % 7) + random_dna(RNG, 50) for n in range(70)}
SAMPLES |= {"none": random_dna(RNG, 400), "turned": reverse_complement(GENE)}


def plain_share(query, sample):
    words = [query[start : start + K] for start in range(len(query) + 1 - K)]
    return np.mean([word in sample or reverse_complement(word) in sample for word in words])


@pytest.fixture(scope="module", params=["whole", "sharded"])
def index(request, tmp_path_factory):
    if request.param == "whole":
        return Index.build(SAMPLES, k=K)
    paths = [tmp_path_factory.mktemp("shards") / f"{number}.kmi" for number in range(3)]
    for number, path in enumerate(paths[1:], 1):
        Index.build(SAMPLES, k=K, shard=(number, 2)).save(path)
    return Index.merge(paths[1:], paths[0])


def test_shares_agree_with_a_plain_count(index):
    queries = {"gene": GENE, "twice": GENE[:60] * 2, "unsure": GENE[:99] + "N" + GENE[100:]}
    found = index.query(queries, min_share=0.8)
    expected = [plain_share(query, text) for query in queries.values() for text in SAMPLES.values()]
    assert found.columns == ["feature", "sample", "present", "share", "name"]
    np.testing.assert_allclose(found["share"], expected)
    assert found["present"].to_list() == [share >= 0.8 for share in expected]
    assert found["name"].unique(maintain_order=True).to_list() == list(queries)
    whole = index.query([GENE])
    assert whole["present"].to_list() == index.query([GENE], min_share=1)["present"].to_list()
    assert (whole.columns[-1], whole["name"].null_count()) == ("name", len(SAMPLES))


@pytest.mark.parametrize("ending", ["NNT", "R", "y", "-A", ".A", "N{2,5}A"])
def test_an_index_refuses_what_it_cannot_count(index, ending):
    word = GENE[:K] + ending
    for look_up in (index.query, index.matrix):
        with pytest.raises(InputError, match="gapped or degenerate"):
            look_up([word])


def test_only_refuses_such_a_word_on_an_index(index):
    labels = {"sample": list(SAMPLES), "x": [0, 1] * 36}
    with pytest.raises(InputError, match="gapped or degenerate"):
        kmerit.scan(index, samples=labels, only=[GENE[:K] + "NNT"])


@pytest.mark.parametrize("share", [0, 80, float("nan")])
def test_a_share_lies_above_0_and_at_most_at_1(index, share):
    with pytest.raises(InputError, match="min_share"):
        index.query([GENE], min_share=share)


def test_the_command_names_records(tmp_path):
    Index.build(SAMPLES, k=K).save(tmp_path / "x.kmi")
    (tmp_path / "q.fa").write_text(f">tetM a gene\n{GENE[:70]}--\n{GENE[70:].lower()}\n")
    rows = cli("query", tmp_path / "x.kmi", tmp_path / "q.fa", "--min-share", 0.5).stdout
    assert rows.count("\ttetM\n") == len(SAMPLES)
    assert rows.count("\ttrue\t") == len(SAMPLES) - 1

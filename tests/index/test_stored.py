"""An index of each released format version opens whole. Never rewrite these files."""

from pathlib import Path

import kmerit
import plain

HOME = Path(__file__).with_name("version-1")


def test_version_1_opens_scans_and_grows():
    records = (record.split("\n") for record in (HOME / "cohort.fa").read_text("utf-8").split(">"))
    sequences = {name: "".join(lines) for name, *lines in list(records)[1:]}
    index = kmerit.Index.open(HOME / "cohort.kmi")
    assert (index.k, index.stranded, index.samples) == (11, False, list(sequences))

    grown = kmerit.Index.build({"new": "GATTACAGATTACA"}, append=index)
    for opened, held in ((index, sequences), (grown, sequences | {"new": "GATTACAGATTACA"})):
        expected = plain.patterns(held.values(), 11)
        present = opened.matrix(list(expected), sparse=True).toarray()
        assert opened.n_kmers == len(expected)
        assert [set(column.nonzero()[0]) for column in present.T] == list(expected.values())

    table = {"sample": list(sequences), "y": [n % 2 for n in range(70)]}
    assert kmerit.scan(index, samples=table).equals(kmerit.scan(sequences, samples=table, k=11))

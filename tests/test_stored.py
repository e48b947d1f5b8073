"""Stored files whose checksums are right, but whose values are not."""

import json
import zipfile
import zlib

import pytest

import kmerit

STRAINS = {f"s{n}": "GATTACAGG" + "AC"[n % 2] + "TTGCCATGA" for n in range(16)}
TABLE = {"sample": list(STRAINS), "y": [n % 2 for n in range(16)]}


@pytest.mark.parametrize(
    "change",
    [{"k": "7"}, {"parts": []}, {"depths": [-1] * 16}, {"samples": [None] * 16}, {"letters": [1]}],
)
def test_a_manifest_with_wrong_values_is_refused(change, tmp_path):
    shard, path = tmp_path / "1.kmi", tmp_path / "x.kmi"
    kmerit.Index.build(STRAINS, k=7, shard="1/1").save(shard)
    kmerit.Index.merge([shard], path)
    body = json.dumps(json.loads(path.read_bytes().split(b"\n")[1]) | change).encode() + b"\n"
    path.write_bytes(b"kmerit manifest 1 %08x\n" % zlib.crc32(body) + body)
    with pytest.raises(kmerit.InputError, match="damaged or edited"):
        kmerit.Index.open(path)


@pytest.mark.parametrize(
    ("member", "old", "new"),
    [
        ("model.json", b'"k": 15', b'"k": "15"'),
        ("model.json", b'"stranded": false', b'"stranded": []'),
        ("model.json", b'"tables": {}', b'"tables": 0'),
        ("rule/present.npy", b"), }", b"    "),
        ("features/runs.npy", b"CA", b"C\xc7"),
    ],
)
def test_a_model_with_wrong_values_is_refused(member, old, new, tmp_path):
    kmerit.train(STRAINS, samples=TABLE, k=15, output=tmp_path / "good")
    with zipfile.ZipFile(tmp_path / "good") as good, zipfile.ZipFile(tmp_path / "bad", "w") as bad:
        for name in good.namelist():
            bad.writestr(name, good.read(name).replace(old, new if name == member else old))
    with pytest.raises(kmerit.InputError, match="damaged"):
        kmerit.load(tmp_path / "bad")

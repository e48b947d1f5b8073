"""What `run.py` fuzzes. Each target takes a scratch folder, and returns seeds and a check.

Checksums are repaired, so that the checks behind them are reached, and whatever a parser accepts
is then used.
"""

import bz2
import gzip
import io
import json
import lzma
import random
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from kmerit import Index, InputError, _core, load, scan, train
from kmerit._bits import pack
from kmerit.genes.genome import load_genome
from kmerit.index._manifest import _head
from kmerit.index.building import Reads, build_parts
from kmerit.index.parts import HeldParts
from kmerit.resources.options import Resources

Target = tuple[list[bytes], Callable[[bytes], None]]

_RANDOM = random.Random(0)
_ONE = Resources(threads=1)
_GENOME = "".join(_RANDOM.choices("ACGT", k=120))
_VALUES = [None, True, 0, 1, -1, 2, 7, 64, 2**32, 2**64, 0.5, 1e308, "", "x", "\0", "\ud800"]
_VALUES += [[], [0], [1, 2], ["x", "y"], [[]], {}, {"x": []}, float("nan")]


def _strains(count: int) -> dict[str, str]:
    """Copies of one sequence. Every second has a shared change, and the first few their own."""
    strains = {}
    for number in range(count):
        bases = list(_GENOME)
        for place in [60] * (number % 2) + [10 + 9 * number] * (number < 8):
            bases[place] = "C" if bases[place] == "A" else "A"
        strains[f"s{number}"] = "".join(bases)
    return strains


def _labels(count: int) -> dict[str, Any]:
    table = {"sample": [f"s{n}" for n in range(count)], "y": [n % 2 for n in range(count)]}
    return {"samples": table | {"z": ["abc"[n % 3] for n in range(count)]}, "label": "y"}


def _slots(node: Any) -> Iterator[tuple[Any, Any]]:
    """Each place in a JSON document, but for the tails of long lists and the free-form summary."""
    if isinstance(node, dict | list):
        for key in list(node) if isinstance(node, dict) else range(min(len(node), 2)):
            yield node, key
            if key != "summary":
                yield from _slots(node[key])


def _edited(text: bytes, edits: bytes) -> bytes:
    """Each two bytes replace or remove a value. Edits of the text would rarely leave JSON."""
    document = json.loads(text)
    for place, choice in zip(edits[:6:2], edits[1::2], strict=False):
        slots = list(_slots(document))
        node, key = slots[place % len(slots)]
        if choice % 32 < len(_VALUES):
            node[key] = json.loads(json.dumps(_VALUES[choice % 32]))
        else:
            del node[key]
    return json.dumps(document).encode()


def index(folder: Path) -> Target:
    path, seeds = folder / "x.kmi", []
    for count, k, stranded in ((3, 5, False), (9, 33, True), (70, 15, False)):
        Index.build(_strains(count), k=k, stranded=stranded).save(path)
        seeds.append(path.read_bytes()[:-4])
    new = _core.Samples.from_strings(["p", "q"], [_GENOME, _GENOME[::-1]])

    def check(data: bytes) -> None:
        part = _core.index_from_bytes(data + zlib.crc32(data).to_bytes(4, "little"))
        everyone = pack(np.ones(len(part.names()), dtype=np.bool_))
        ids = np.arange(len(part.patterns), dtype=np.uint32)
        part.patterns.count(everyone[np.newaxis], 1)
        part.patterns.rows(ids)
        part.spell(ids, ids, None, 0, 1)
        part.spell(ids, ids, everyone, 0, 1)
        part.query(new, 1)
        _core.Index.concat([part.subset(ids[::2].copy()), part.subset(ids[1::2].copy())])
        build_parts(new, part.k, part.stranded, Reads(), _ONE, HeldParts(part, _ONE))

    return seeds, check


def manifest(folder: Path) -> Target:
    shards = [folder / "1.kmi", folder / "2.kmi"]
    for number, shard in enumerate(shards, 1):
        Index.build(_strains(8), k=15, shard=(number, 2)).save(shard)
    Index.merge(shards, path := folder / "x.kmi")
    text = path.read_bytes().split(b"\n")[1]

    def check(data: bytes) -> None:
        body = (data if data.startswith(b"{") else _edited(text, data)) + b"\n"
        path.write_bytes(_head(body) + body)
        opened = Index.open(path)
        opened.query([_GENOME], threads=1)
        scan(opened, **_labels(8), threads=1)
        Index.build({"new": _GENOME}, append=opened, threads=1)
        Index.merge([path], folder / "again.kmi")

    return [b"", text], check


def model(folder: Path) -> Target:
    path, strains, labels = folder / "x.kmm", _strains(16), _labels(16)
    columns = {name: [_RANDOM.random() for _ in strains] for name in "pqr"}
    numbers = {"matrix": {"sample": list(strains), **columns}}
    bases = []
    for inputs, given, options in (
        ([strains], {}, {"k": 15}),
        ([strains], {}, {"k": 4, "features": "exact,anchored"}),
        ([], numbers, {"method": "ridge", "covariate": "z"}),
        ([], numbers, {"method": "forest"}),
    ):
        train(*inputs, **given, **labels, **options, output=path, threads=1)
        with zipfile.ZipFile(path) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        bases.append((inputs, given, members))

    def check(data: bytes) -> None:
        """Two bytes pick a model, and its JSON, one of its arrays or the archive to edit."""
        base, choice, edits = *data.ljust(2, b"\0")[:2], data[2:]
        inputs, given, members = bases[base % len(bases)]
        name = list(members)[choice % len(members)] if choice % 4 == 1 else "model.json"
        if name == "model.json":
            changed = _edited(members[name], b"" if choice % 4 == 3 else edits)
        else:
            changed = _overwritten(members[name], edits)
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            for member, content in (members | {name: changed}).items():
                archive.writestr(zipfile.ZipInfo(member), content)
        path.write_bytes(_overwritten(buffer.getvalue(), edits if choice % 4 == 3 else b""))
        loaded = load(path)
        repr((loaded, loaded.features.shape, loaded.multipliers is None))
        loaded.predict(*inputs, **given, samples=labels["samples"], threads=1)

    return [bytes([base, choice]) for base in range(len(bases)) for choice in range(4)], check


def _overwritten(content: bytes, edits: bytes) -> bytes:
    """Each three bytes are a position and what to put there."""
    changed = bytearray(content)
    for high, low, byte in zip(edits[:12:3], edits[1::3], edits[2::3], strict=False):
        changed[(high << 8 | low) % len(changed)] = byte
    return bytes(changed)


def spelling(_folder: Path) -> Target:
    samples = _core.Samples.from_strings(["a", "b", "c"], [_GENOME, "ACNGT", ""])

    def check(data: bytes) -> None:
        spellings = data.decode(errors="replace").split("\n")
        for stranded in (False, True):
            parsed = _core.parse_features(spellings, stranded)
            canonical = [feature for feature, _, _ in parsed]
            assert _core.parse_features(canonical, stranded) == parsed
            found = _core.feature_presence(samples, spellings, stranded, 1)
            assert (found == _core.feature_presence(samples, canonical, stranded, 1)).all()

    seeds = b"GATTACA gatNNNaca\nGATWAYA TATAAT@47-53 A@4294967295 CAGCTG&GATAAG"
    return [*seeds.split(b" "), _GENOME.encode()], check


def sequences(folder: Path) -> Target:
    path = folder / "x"

    def check(data: bytes) -> None:
        path.write_bytes(data)
        records = _core.Samples.from_records(path, 1)
        assert list(map(len, records.strings(1))) == records.lengths(2**40, 1).tolist()
        assert len(records.names()) == len(records)
        with suppress(InputError):
            whole = _core.Samples.from_files(["x"], [[path]], 1)
            build_parts(whole, 5, False, Reads(min_quality=20), _ONE)

    fasta = f">a b\r\n{_GENOME}\r\nacgu-N\n;c\n\n>b\n{_GENOME[:70]}".encode()
    fastq = b"@a\nACGTACGTAC\n+\n@IIII!IIII\n@b\nACGTA\nCG\n+b\n>III\nIII\n"
    packed = [module.compress(fasta) for module in (gzip, bz2, lzma)]
    return [fasta, fastq, fasta.decode().encode("utf-16"), *packed], check


def gff(folder: Path) -> Target:
    path, reference = folder / "x.gff", folder / "x.fa"
    reference.write_text(f">c\n{_GENOME}\n")

    def check(data: bytes) -> None:
        path.write_bytes(data)
        genome = load_genome(None if b"\n>" in data else reference, path, 1)
        assert genome is not None
        places = genome.place([_GENOME[5:40], _GENOME[80:]])
        places.series()
        places.regions()

    gff3 = "##sequence-region c 1 120\nc\t.\tgene\t3\t50\t.\t+\t.\tID=g;Name=a%2C;Alias=b,c\n"
    gff3 += "c\t.\tCDS\t3\t50\t.\t+\t0\tParent=g;product=p\nc\t.\ttRNA\t60\t99\t.\t-\t.\tID=t\n"
    gtf = 'c\t.\texon\t3\t50\t.\t-\t.\tgene_id "g"; gene_name "a";\n'
    return [text.encode() for text in (gff3, gtf, f"{gff3}##FASTA\n>c\n{_GENOME}\n")], check


TARGETS = {target.__name__: target for target in (index, manifest, model, spelling, sequences, gff)}

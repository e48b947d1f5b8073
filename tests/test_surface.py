"""The public surface: names, arguments, flags and columns.

What `surface.json` lists has been promised to users. Run this file to add what is new to it.
"""

import importlib
import inspect
import json
import random
import tempfile
import warnings
from pathlib import Path

import click

import kmerit
from kmerit.cli import main
from kmerit.cli._demo_data import write_demo

PINNED = Path(__file__).with_name("surface.json")


def parameters(function):
    """Each parameter with its default, and with its position if it can be given by one."""
    found = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    return [
        ("" if p.kind is p.KEYWORD_ONLY else f"{position}: ") + str(p.replace(annotation=p.empty))
        for position, p in enumerate(found)
    ]


def python_names():
    for package in ("kmerit", "kmerit.models", "kmerit.codata", "kmerit.report"):
        module = importlib.import_module(package)
        yield package, list(module.__all__)
        for name in module.__all__:
            value = getattr(module, name)
            if inspect.isfunction(value) or hasattr(value, "get_params"):
                yield f"{package}.{name}", parameters(value)
            if inspect.isclass(value):
                ours = [base for base in value.__mro__ if base.__module__.startswith("kmerit")]
                members = {m for base in ours for m in vars(base) if not m.startswith("_")}
                members = sorted(m for m in members if not m.endswith("_request"))
                yield f"{package}.{name} members", members
                for member in members:
                    if inspect.isroutine(
                        method := inspect.getattr_static(value, member)
                    ) and not hasattr(method, "attrname"):
                        yield f"{package}.{name}.{member}", parameters(getattr(value, member))


def flags():
    context = click.Context(main)
    for name in main.list_commands(context):
        options = main.get_command(context, name).params
        yield f"kmerit {name}", [flag for p in options for flag in p.opts + p.secondary_opts]


def columns(demo):
    def typed(frame):
        return [f"{n}: {name} {kind}" for n, (name, kind) in enumerate(frame.schema.items())]

    index = kmerit.Index.build(demo / "genomes")
    study = {"samples": demo / "samples.tsv", "label": "drug"}
    genes = {"reference": demo / "reference.fa", "gff": demo / "reference.gff"}
    peaks, summary = (demo / "peaks.fa", demo / "background.fa"), {}
    hits = kmerit.scan(index, **study, **genes, strata="lineage", top=2, summary=summary)
    yield "columns of scan", typed(kmerit.scan(*peaks))
    yield "columns of scan, with strata and genes", typed(hits)
    label = summary["labels"][0]
    yield "summary of scan", sorted({*summary, *label, *label["screens"][0]})
    yield "columns of score", typed(kmerit.score(1, 2, 3, 4))
    yield "columns of query", typed(index.query(hits))
    yield "columns of annotate", typed(kmerit.annotate(hits["feature"].to_list(), **genes))
    yield "columns of motifs", typed(kmerit.find_motifs(*peaks, top=1))
    known = demo / "known.jaspar"
    known.write_text(
        ">M1 one\n" + "".join(f"{b} [{' 9' * 3 if b == 'A' else ' 0' * 3} 1 ]\n" for b in "ACGT")
    )
    yield "columns of sites", typed(kmerit.find_sites(known, peaks[0], site_p=0.05))
    yield "columns of predict", typed(kmerit.train(index, **study).predict(demo / "genomes"))
    yield "columns of evaluate", typed(kmerit.evaluate(index, **study))

    yield "columns of loci", typed(kmerit.find_loci(index, **study, **genes))
    numbers = {"sample": index.samples, "y": [n % 7 + 0.5 for n in range(len(index.samples))]}
    yield "columns of scan, for a quantity", typed(kmerit.scan(index, samples=numbers))
    yield "columns of loci, for a quantity", typed(kmerit.find_loci(index, samples=numbers))
    kinds = {"a quantity": {"samples": numbers}}
    kinds["categories"] = study | {"label": "lineage", "label_type": "categories"}
    for kind, given in kinds.items():
        with warnings.catch_warnings(action="ignore"):
            yield (
                f"columns of predict, for {kind}",
                typed(kmerit.train(index, **given).predict(index)),
            )
            yield (
                f"columns of evaluate, for {kind}",
                typed(kmerit.evaluate(index, **given, folds=2)),
            )

    rng = random.Random(0)
    x = [[rng.random() for _ in range(8)] for _ in range(20)]
    ridge = importlib.import_module("kmerit.codata").GroupRidgeClassifier
    with warnings.catch_warnings(action="ignore"):
        fitted = ridge(codata={"kind": list("aabbaabb")}).fit(x, [0, 1] * 10)
    yield "columns of multipliers_", typed(fitted.multipliers_)


def surface():
    with tempfile.TemporaryDirectory() as folder:
        return dict([*python_names(), *flags(), *columns(write_demo(Path(folder, "demo")))])


def entries(listing):
    return {(key, item) for key, items in listing.items() for item in items}


def test_the_surface_is_as_pinned():
    pinned, now = entries(json.loads(PINNED.read_text())), entries(surface())
    assert not pinned - now, "users' programs rely on these"
    assert not now - pinned, "if these are meant to be public for good, pin them"


if __name__ == "__main__":
    old = json.loads(PINNED.read_text()) if PINNED.exists() else {}
    new = {key: list(dict.fromkeys(old.get(key, []) + items)) for key, items in surface().items()}
    PINNED.write_text(json.dumps(old | new, indent=1) + "\n")

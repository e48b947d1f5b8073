"""``kmerit predict``."""

from typing import Any

import click

import kmerit
from kmerit._options.commands import PREDICT
from kmerit.cli._common import Run
from kmerit.cli._options import options


@click.command()
@click.argument("model")
@click.argument("sequences", nargs=-1)
@options(PREDICT, "vcf window report output quiet")
def command(model: str, sequences: tuple[str, ...], **given: Any) -> None:
    """Predict new samples with a trained model.

    \b
    kmerit predict model.kmm isolate1.fa isolate2.fq.gz
    kmerit predict model.kmm genomes/
    kmerit predict model.kmm --samples S.tsv
    kmerit predict model.kmm --matrix X.tsv
    kmerit predict model.kmm --vcf variants.vcf --genome genome.fa

    Read sets are filtered as in training, unless --min-quality or --min-depth is given.
    """
    if not (sequences or given["samples"] or given["matrix"] or given["vcf"]):
        raise click.UsageError("Give sequences, a table with --samples, --matrix or --vcf.")
    run = Run(given)
    from kmerit.commands.predict import predict

    run.finish(predict(kmerit.load(model), sequences, run.summary, **run.options))

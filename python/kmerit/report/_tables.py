"""The first rows of a result, written for people."""

from collections.abc import Sequence
from dataclasses import dataclass

from kmerit.report._drawing import shortened
from kmerit.report._rows import Rows, gene_titles

_SEQUENCES = ("feature", "consensus")
_LONGEST_CELL = 1000

_MEANINGS = {
    "n_a": "samples of class A, the positive class, that have it",
    "n_b": "samples of class B that have it",
    "enriched": "the class in which it is commoner",
    "n": "samples that have it",
    "mean_with": "the mean of those samples, after any transform",
    "difference": "that mean less the mean of the other samples",
    "change": "how the sequence differs from the reference",
    "change_in": "who has the change: the feature's carriers, or the others",
    "score": "how much it should help to predict the label",
    "p_causal": "the probability that it is truly linked with the label",
    "log10_p": "log₁₀ of the p-value, so −3 is p = 0.001",
    "fdr": "false discovery rate",
    "effect": "its adjusted link with class A or a higher value: above 0 for, below 0 against",
    "adjusted_log10_p": "log₁₀ of the p-value after adjustment",
    "n_kmers": "k-mers that the same samples have, and that count as one feature",
    "distance": "bases from the gene: 0 inside it, negative upstream",
    "held_out_n_a": "as n_a, but each sample is tested with a matrix built without it",
    "central_log10_p": "log₁₀ p that its sites gather at the middle of the samples",
    "match": "the known motif that is most like it",
    "match_log10_p": "log₁₀ p of so good a match anywhere in the file",
    "if_present": "added to the log odds, or to the quantity, of a sample that has the feature",
    "if_absent": "added if it lacks it",
    "coefficient": "change in the log odds, or in the quantity, per unit of the feature",
    "importance": "its share of the forest's fall in impurity",
    "auroc": "area under the ROC curve, with its 95% interval: 0.5 is chance and 1 is perfect",
    "auprc": "area under the precision-recall curve",
    "log_loss": "the error of the probabilities: lower is better",
    "sensitivity": "share of class A, the positive class, that is called right",
    "specificity": "share of class B that is called right",
    "probability": "the model's probability of class A, or of the predicted category",
    "pearson": "correlation of predicted and measured values, on the transformed scale",
    "spearman": "the same, of their ranks",
    "rmse": "the typical error, on the transformed scale",
    "coverage": "share of the samples inside their 95% prediction interval",
    "within_one": "share predicted within one doubling of the measured value",
    "accuracy": "share predicted right",
    "balanced_accuracy": "the same, with each category counting equally",
    "low": "with high, the 95% prediction interval",
    "delta": "the change in the prediction when ALT replaces REF",
    "locus": "the signals of one gene or element share a number",
    "signal": "one independent cause, in the order found",
    "effect_low": "with effect_high, its 95% interval",
    "p_signal": "the probability that its credible set holds a cause",
    "n_patterns": "patterns in its credible set, among which the data cannot choose",
    "origins": "about how many times it arose or was lost",
    "other_genes": "the genes of the set's other members",
    "ppv": "share of the calls of class A that are right",
    "npv": "share of the calls of class B that are right",
}


@dataclass(frozen=True)
class Cell:
    text: str
    kind: str
    """Its class in the page's style sheet."""


@dataclass(frozen=True)
class Table:
    title: str
    caption: str
    header: list[Cell]
    body: list[tuple[Cell, ...]]
    meanings: dict[str, str]

    @classmethod
    def of(
        cls, title: str, rows: Rows, columns: Sequence[str] | None = None, most: int = 25
    ) -> "Table":
        """The first `most` rows, numbered, in those of `columns` that they have."""
        shown = rows.take(slice(most))
        header = [Cell("#", "number")]
        cells = [[Cell(str(row + 1), "number") for row in range(len(shown))]]
        for name in rows.frame.columns if columns is None else columns:
            if name in rows:
                numeric = rows.frame.schema[name].is_numeric()
                kind = "number" if numeric else "sequence" if name in _SEQUENCES else "text"
                header.append(Cell(name, "number" if numeric else "text"))
                is_gene = name == "gene" and "product" in rows
                values = gene_titles(shown) if is_gene else shown.cells(name)
                cells.append([_cell(value, kind) for value in values])
        caption = f"The first {most:,} of {len(rows):,} rows." if len(rows) > most else ""
        meanings = {cell.text: _MEANINGS[cell.text] for cell in header if cell.text in _MEANINGS}
        return cls(title, caption, header, list(zip(*cells, strict=True)), meanings)


def _cell(value: object, kind: str) -> Cell:
    if value is None or value != value:
        return Cell("", kind)
    if isinstance(value, bool):
        return Cell("yes" if value else "no", kind)
    if isinstance(value, int | float):
        is_whole = isinstance(value, int) or abs(value) >= 999.5
        return Cell(format(value, "z,.0f" if is_whole else "z.3g").replace("-", "−"), kind)
    return Cell(shortened(value, _LONGEST_CELL), kind)

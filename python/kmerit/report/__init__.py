"""The plots of ``--report``, as functions that return matplotlib figures.

They need the extra ``report``. No figure is registered with pyplot: save one with
``figure.savefig(path)``.
"""

from kmerit.report import _extra  # noqa: F401
from kmerit.report._codata import plot_codata_curves, plot_multipliers
from kmerit.report._importance import plot_importance
from kmerit.report._log_odds import plot_log_odds
from kmerit.report._motifs import plot_motifs
from kmerit.report._patterns import plot_patterns
from kmerit.report._predictions import plot_calibration, plot_roc
from kmerit.report._qq import plot_qq
from kmerit.report._rates import plot_rates
from kmerit.report._reference import plot_reference

__all__ = [
    "plot_calibration",
    "plot_codata_curves",
    "plot_importance",
    "plot_log_odds",
    "plot_motifs",
    "plot_multipliers",
    "plot_patterns",
    "plot_qq",
    "plot_rates",
    "plot_reference",
    "plot_roc",
]

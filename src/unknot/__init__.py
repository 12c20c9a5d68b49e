"""Regression with correlated predictors: what is tangled, what it costs, and what to do.

>>> import unknot as uk
>>> uk.check(uk.example(), "CAL_change ~ CAL + PPD + GMP + age").findings[0].code
'dependency'
"""

from unknot.analyses.belsley import belsley
from unknot.analyses.center import center
from unknot.analyses.check import check
from unknot.analyses.combine import combine
from unknot.analyses.commonality import commonality
from unknot.analyses.compare import compare
from unknot.analyses.components import pcr, pls
from unknot.analyses.correlations import correlations
from unknot.analyses.dependencies import dependencies
from unknot.analyses.describe import describe
from unknot.analyses.effects import effects
from unknot.analyses.fit import Fit, fit
from unknot.analyses.penalized import lasso, ridge
from unknot.analyses.prune import prune
from unknot.analyses.remedies import remedies
from unknot.analyses.report import report
from unknot.analyses.residuals import residuals
from unknot.analyses.select import select
from unknot.analyses.stability import stability
from unknot.analyses.vif import vif
from unknot.errors import InputError
from unknot.examples import example
from unknot.integrations.matrices import matrix
from unknot.output.finding import Finding
from unknot.output.result import Result
from unknot.sources.opening import read

__all__ = [
    "Finding",
    "Fit",
    "InputError",
    "Result",
    "belsley",
    "center",
    "check",
    "combine",
    "commonality",
    "compare",
    "correlations",
    "dependencies",
    "describe",
    "effects",
    "example",
    "fit",
    "lasso",
    "matrix",
    "pcr",
    "pls",
    "prune",
    "read",
    "remedies",
    "report",
    "residuals",
    "ridge",
    "select",
    "stability",
    "vif",
]


def __dir__() -> list[str]:
    return __all__

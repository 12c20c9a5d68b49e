"""Too few rows to predict well without shrinkage, where no other finding has said so."""

from dataclasses import dataclass
from math import inf

from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence
from unknot.findings.rules.overlap.rule import Overlap
from unknot.findings.rules.too_few_rows import TooFewRows
from unknot.inference.distributions import Test
from unknot.inference.kinds import infer
from unknot.remedy.overfitting import calls_for_shrinkage, excess_error

_HARDLY = 0.95


@dataclass(frozen=True)
class Overfitting(Evidence):
    excess_error: float


@dataclass(frozen=True)
class NoSignal(Evidence):
    p_value: float
    """Of all the predictors together."""


def find(case: Case, earlier: Earlier) -> list[Overfitting | NoSignal]:
    if case.goal != "predict":
        return []
    if case.has_estimates and (p := infer(case.model).overall_test().p_value) >= case.limits.alpha:
        return [NoSignal(p, severity="note")]
    said = any(isinstance(each, TooFewRows | Overlap) for each in earlier)
    if said or not calls_for_shrinkage(case.model):
        return []
    if case.has_estimates and _shrinkage_factor(infer(case.model).overall_test()) > _HARDLY:
        return []
    return [Overfitting(excess_error(case.model), severity="note")]


def _shrinkage_factor(overall: Test) -> float:
    """Van Houwelingen and le Cessie's. Without collinearity, little else can be won back."""
    per_df = overall.statistic / (overall.df if overall.df_residual == inf else 1)
    return 1 - 1 / per_df

"""Too few rows to predict well without shrinkage, where no other finding has said so."""

from dataclasses import dataclass

from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence
from unknot.findings.rules.overlap.rule import Overlap
from unknot.findings.rules.too_few_rows import TooFewRows
from unknot.remedy.overfitting import calls_for_shrinkage, excess_error


@dataclass(frozen=True)
class Overfitting(Evidence):
    excess_error: float


def find(case: Case, earlier: Earlier) -> list[Overfitting]:
    said = any(isinstance(each, TooFewRows | Overlap) for each in earlier)
    if case.goal != "predict" or said or not calls_for_shrinkage(case.model):
        return []
    return [Overfitting(excess_error(case.model), severity="note")]

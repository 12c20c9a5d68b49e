"""No more rows than coefficients."""

from dataclasses import dataclass

from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence


@dataclass(frozen=True)
class Saturated(Evidence):
    n: int
    columns: int


def find(case: Case, earlier: Earlier = ()) -> list[Saturated]:
    if not case.saturated:
        return []
    return [Saturated(case.model.n, len(case.design.fitted), severity="serious")]

"""Counts that vary more than the model allows, so that its errors are too small."""

from dataclasses import dataclass

from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence

_SERIOUS = 4
"""Errors are then half of what they should be."""


@dataclass(frozen=True)
class Overdispersion(Evidence):
    dispersion: float
    p_value: float


def find(case: Case, earlier: Earlier) -> list[Overdispersion]:
    if not case.overdispersed:
        return []
    dispersion = case.model.pearson_dispersion
    severity = "serious" if dispersion >= _SERIOUS else "caution"
    return [Overdispersion(dispersion, case.dispersion_p_value, severity=severity)]

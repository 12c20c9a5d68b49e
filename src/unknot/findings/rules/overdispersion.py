"""Counts that vary more than the model allows, so that its errors are too small."""

from dataclasses import dataclass

import numpy as np

from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence
from unknot.inference.kinds import infer

_CLEAR = 2
_SERIOUS = 4
"""Errors are then half of what they should be."""


@dataclass(frozen=True)
class Overdispersion(Evidence):
    dispersion: float
    p_value: float
    lost: list[int]
    """The columns that are no longer significant once the errors allow for it."""


def find(case: Case, earlier: Earlier) -> list[Overdispersion]:
    if not case.overdispersed:
        return []
    dispersion = case.model.pearson_dispersion
    alpha = case.limits.alpha
    after = infer(case.judged).coefficients["p_value"]
    columns = np.flatnonzero((case.coefficients["p_value"] < alpha) & (after >= alpha))
    lost = [at for at in columns.tolist() if at]
    terms = [case.design.columns[at].term for at in lost]
    severity = (
        "caution"
        if dispersion >= _CLEAR or (lost and case.dispersion_p_value < case.limits.alarm**2)
        else "note"
    )
    if dispersion >= _SERIOUS or (severity != "note" and case.exposure & {*terms}):
        severity = "serious"
    return [Overdispersion(dispersion, case.dispersion_p_value, lost, severity=severity)]

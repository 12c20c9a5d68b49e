"""Counts that vary more than the model allows, so that its errors are too small."""

from dataclasses import dataclass

import numpy as np

from unknot.diagnostics.outcome_shape import Shape, outcome_shape
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence, NotChecked
from unknot.findings.rules.failed_fit import UnloggedOffset
from unknot.inference.kinds import infer

_CLEAR = 2


@dataclass(frozen=True)
class Overdispersion(Evidence):
    dispersion: float
    p_value: float
    lost: list[int]
    """The columns that are no longer significant once the errors allow for it."""
    zeros: Shape | None
    alone: bool
    """Whether nothing else has been found."""


def find(case: Case, earlier: Earlier) -> list[Overdispersion]:
    if not case.overdispersed or any(isinstance(each, UnloggedOffset) for each in earlier):
        return []
    dispersion = case.model.pearson_dispersion
    alpha = case.limits.alpha
    after = infer(case.judged).coefficients["p_value"]
    columns = np.flatnonzero((case.coefficients["p_value"] < alpha) & (after >= alpha))
    lost = [at for at in columns.tolist() if at]
    terms = [case.design.columns[at].term for at in lost]
    p_value = case.dispersion_p_value
    severity = "note"
    if dispersion >= _CLEAR or (lost and p_value < case.limits.alarm**2):
        costly = case.exposure & {*terms} or (lost and not case.exposure and dispersion >= _CLEAR)
        severity = "serious" if costly else "caution"
    shape = outcome_shape(case.model)
    zeros = shape if shape and shape.bound == 0 else None
    alone = all(isinstance(each, NotChecked) for each in earlier)
    return [Overdispersion(dispersion, p_value, lost, zeros, alone, severity=severity)]

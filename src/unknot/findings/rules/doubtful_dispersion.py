"""A dispersion that is too low, or only probably too high. It counts if a test rests on it."""

from dataclasses import dataclass

import numpy as np

from unknot.diagnostics.outcome_shape import counts_are_binary
from unknot.findings.case import Case
from unknot.findings.evidence import NO_CLAIM, Earlier, Evidence, Sign
from unknot.findings.rules.dependent_rows.costs import WIDER
from unknot.findings.rules.failed_fit import UnloggedOffset
from unknot.inference.kinds import infer
from unknot.models.building import with_estimated_dispersion
from unknot.models.model import Need
from unknot.output.words import factor, number, p_is


@dataclass(frozen=True)
class DoubtfulDispersion(Evidence):
    p_value: float
    changed: dict[int, tuple[float, float]]
    """By column, the p-values with the dispersion fixed at 1 and with it estimated."""


def find(case: Case, earlier: Earlier) -> list[Evidence]:
    model, alpha = case.model, case.limits.alpha
    is_told = case.overdispersed or any(isinstance(each, UnloggedOffset) for each in earlier)
    if (
        is_told
        or model.spec.robust
        or not (model.settled and model.df_residual)
        or counts_are_binary(model)
    ):
        return [NO_CLAIM]
    size, p_value = model.pearson_dispersion, case.dispersion_p_value
    is_low = size <= 1 / WIDER**2 and p_value > 1 - alpha and not model.family.two_valued
    if not (is_low or (size >= WIDER**2 and p_value < alpha)):
        return [NO_CLAIM] if size >= WIDER**2 or p_value < alpha else []
    if changed := _changed(case):
        severity = "caution" if case.exposure and size > 1 else "note"
        return [DoubtfulDispersion(min(p_value, 1 - p_value), changed, severity=severity)]
    if is_low:
        return [Sign("underdispersion", f"a dispersion of {number(size, 2)}")]
    cost = f"so intervals may need to be {factor(size**0.5)} wider"
    return [Sign("overdispersion", f"a dispersion of {number(size, 2)}, {p_is(p_value)}, {cost}")]


def _changed(case: Case) -> dict[int, tuple[float, float]]:
    if case.goal == "predict" or not case.model.has(Need.FORMULA):
        return {}
    design, alpha = case.design, case.limits.alpha
    before = case.coefficients["p_value"]
    after = infer(with_estimated_dispersion(case.model)).coefficients["p_value"]
    crosses = np.isfinite(before + after) & ((before < alpha) != (after < alpha))
    asked = design.hierarchy.with_higher(case.exposure) or range(len(design.spans))
    return {at: (before[at], after[at]) for at in design.columns_of(asked).tolist() if crosses[at]}

"""An effect that is clearly one way unadjusted and clearly the other way when adjusted."""

from dataclasses import dataclass

import numpy as np

from unknot.collinearity.grouping import connected
from unknot.data.variables import Array
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence, NotChecked
from unknot.findings.shifts import MOST_LEVELS, Contrast, contrasts_of
from unknot.inference.kinds import infer
from unknot.models.model import Model, Need
from unknot.models.submodels import restricted
from unknot.output.words import listed

_SWING = 0.2
"""With many rows, the sign of a negligible effect is significant either way."""


@dataclass(frozen=True)
class Reversal:
    term: int
    label: str
    crude: float
    adjusted: float
    crude_p_value: float
    adjusted_p_value: float
    turned_by: tuple[int, ...]
    without: float | None
    """The estimate without the terms that turn it, if it is then significant the crude way.

    It is looked for in the exposure, and in any term whose tests stand after Bonferroni.
    """


@dataclass(frozen=True)
class SignReversal(Evidence):
    reversals: list[Reversal]
    covariates: list[int]


def find(case: Case, earlier: Earlier) -> list[SignReversal | NotChecked]:
    if case.goal == "predict":
        return [NotChecked("sign reversal", "as the goal is prediction")]
    design = case.design
    contrasts: dict[int, list[Contrast]] = {}
    passed_over: dict[str, list[int]] = {}
    for term in case.crude:
        if term in design.hierarchy.lower or not case.model.estimated[design.spans[term]].all():
            continue
        if reason := _why_not(case, term):
            passed_over.setdefault(reason, []).append(term)
        else:
            contrasts[term] = contrasts_of(case, term)
    found = [each for own in contrasts.values() if (each := _reversal(case, own, len(contrasts)))]
    found = [each for each in found if not _is_explained(case, each, earlier)]
    # Effects turned by the same covariate, or by each other, have one cause.
    groups = connected([each.term, *each.turned_by] for each in found)
    evidence = [_evidence(case, [each for each in found if each.term in group]) for group in groups]
    if len(notes := [each for each in evidence if each.severity == "note"]) > 1:
        evidence = [each for each in evidence if each not in notes]
        evidence.append(_evidence(case, [one for each in notes for one in each.reversals]))
    unseen = (
        NotChecked(f"the sign of {listed((design.labels[at] for at in terms), most=3)}", reason)
        for reason, terms in passed_over.items()
    )
    return [*evidence, *unseen]


def _is_explained(case: Case, reversal: Reversal, earlier: Earlier) -> bool:
    """Within a known relation, such as parts of a whole, no member can move by itself."""
    names = {*case.design.variables_of([reversal.term, *reversal.turned_by])}
    return any(names <= {*each.explains} for each in earlier)


def _why_not(case: Case, term: int) -> str:
    design = case.design
    higher = design.hierarchy.higher.get(term, ())
    is_curved = any(len(design.formula.terms[at].parts) == 1 for at in higher)
    several = design.df[term] > 1 and not case.factors_of(term)
    if several and (reason := case.model.why_not(Need.FORMULA)):
        return f"as {reason}"
    if is_curved or several:
        return "as a curve has no one sign"
    return "" if contrasts_of(case, term) else f"as only {MOST_LEVELS} levels are compared"


def _reversal(case: Case, contrasts: list[Contrast], tested: int) -> Reversal | None:
    term = contrasts[0].term
    span, crude = case.design.spans[term], case.crude[term]
    weights = np.array([each.weights for each in contrasts])
    unadjusted = crude.combination(weights)
    least = case.limits.alpha / len(contrasts)
    directions = np.where(unadjusted["p_value"] < least, np.sign(unadjusted["estimate"]), 0)
    if not (model := _opposed(case, term, directions[:, None] * weights, ())):
        return None
    adjusted = infer(model).combination(weights, span)
    weaker = np.nan_to_num(np.maximum(unadjusted["p_value"], adjusted["p_value"]), nan=1)
    weaker[~(directions * adjusted["estimate"] < 0)] = 1
    at = int(weaker.argmin())
    # The exposure's crude effect misleads even if the adjusted one only rules it out.
    ruled_out = not adjusted["ci_low"][at] <= unadjusted["estimate"][at] <= adjusted["ci_high"][at]
    if not (weaker[at] < least or (weaker[at] < 1 and term in case.exposure and ruled_out)):
        return None
    turned_by = _turned_by(model, term, weights[at], directions[at])
    sure = weaker[at] < least / (1 if term in case.exposure else tested)
    without = None
    if sure and (back := _opposed(case, term, -directions[at] * weights[[at]], turned_by)):
        again = infer(back).combination(weights[[at]], span)
        if again["p_value"][0] < case.limits.alpha and again["estimate"][0] * directions[at] > 0:
            without = float(again["estimate"][0])
    return Reversal(
        term,
        contrasts[at].label,
        unadjusted["estimate"][at],
        adjusted["estimate"][at],
        unadjusted["p_value"][at],
        adjusted["p_value"][at],
        turned_by,
        without,
    )


def _opposed(case: Case, term: int, contrasts: Array, others: tuple[int, ...]) -> Model | None:
    """The model without the term's interactions and some others, if a contrast is then negative."""
    model, design = case.model, case.design
    columns = design.columns_of(
        at for at in design.hierarchy.with_higher([term, *others]) if at != term
    )
    estimates = model.fit.estimates
    if len(columns) and model.fit.working.rank == len(design.fitted):  # One step spares a refit.
        estimates = design.centring.to_model(model.fit.working.without(columns).estimates)
    elif len(columns):
        return restricted(model, columns)
    opposed = (contrasts @ estimates[design.spans[term]] < 0).any()
    return restricted(model, columns) if opposed else None


def _turned_by(model: Model, term: int, contrast: Array, sign: float) -> tuple[int, ...]:
    """Crude less adjusted is the sum of each other term's effect times its slope on this one."""
    design = model.design
    centred = model.base.summary.root[1:, :-1]
    slopes = contrast @ np.linalg.pinv(centred[:, design.spans[term]]) @ centred
    pushes = sign * np.add.reduceat(slopes * model.fit.working.estimates, design.firsts)
    own = design.hierarchy.with_higher([term])
    higher = design.hierarchy.higher
    families = connected({at, *higher[at]} - {*own} for at in higher if at != term)
    pushes[own] = -np.inf
    for family in families:  # How relatives share their push depends on the coding.
        pushes[list(family)] = pushes[list(family)].sum()
    strongest = int(pushes.argmax())
    family = next((each for each in families if strongest in each), {strongest})
    return tuple(at for at in sorted(family) if at not in design.hierarchy.lower) or (strongest,)


def _swing(case: Case, reversal: Reversal) -> float:
    """How far the covariate moves the effect of one SD: in residual SDs, or on the link scale."""
    if reversal.without is None:
        return 0
    model = case.model
    total = model.n if model.family.normal else model.base.summary.weight
    spread = model.base.deviations[case.design.spans[reversal.term]].max() / total**0.5
    unit = model.dispersion**0.5 if model.family.normal else 1
    return abs(reversal.without - reversal.adjusted) * spread / unit


def _evidence(case: Case, reversals: list[Reversal]) -> SignReversal:
    """It is more than a note where a significant sign hangs on keeping one covariate."""
    reversals = sorted(
        reversals, key=lambda each: (each.term not in case.exposure, each.without is None)
    )
    terms = [each.term for each in reversals]
    covariates = list(dict.fromkeys(at for each in reversals for at in each.turned_by))
    variables = case.design.variables_of([*terms, *covariates])
    hanging = [each.term for each in reversals if _swing(case, each) >= _SWING]
    severity = case.severity(hanging, "caution") if hanging else "note"
    return SignReversal(reversals, covariates, severity=severity, variables=variables)

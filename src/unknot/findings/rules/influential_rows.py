"""A few unusual rows that create or hide an overlap, or move a conclusion."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from unknot.collinearity.vif import inflation
from unknot.data.variables import Array
from unknot.diagnostics.influence import extremes, most_extreme
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence
from unknot.findings.rules.dependency import Dependency
from unknot.findings.rules.identity import BrokenIdentity, HiddenIdentity
from unknot.findings.rules.overlap.groups import overlapping
from unknot.inference.covariance import model_based
from unknot.inference.distributions import chi_squared_test, f_tail, two_sided
from unknot.inference.kinds import infer
from unknot.models.building import with_estimated_dispersion
from unknot.models.estimators import LEAST_SQUARES
from unknot.models.families.linear import LINEAR
from unknot.models.model import Model, Need
from unknot.models.rows import leaving_out

_MOST_ROWS = 5
_P_CHANGE = 10
"""A p-value that crosses the line must also change this many times, or little has moved."""


class Change(NamedTuple):
    effect: str
    """`hide` or `create` an overlap, or `move` a conclusion."""
    terms: list[int]
    figures: dict[str, Array]
    """For those terms, with the rows and without."""


@dataclass(frozen=True)
class InfluentialRows(Evidence):
    change: Change
    measures: dict[str, Array]
    """The rows' influence, or only their leverage if that is what marks them out."""


def find(
    case: Case, earlier: Earlier, measured: dict[str, Array] | None = None
) -> list[InfluentialRows]:
    """`measured` holds the influence of every row, if that is already known."""
    if (model := _examined(case)) is not case.model:
        case, measured = replace(case, model=model), None
    if model.df_residual < 5 or model.rank < 2:
        return []
    count = 2 * _MOST_ROWS
    fitted = plain = extremes(measured, count) if measured else most_extreme(model, count)
    if model.estimator.iterative:  # The fit's weights give ordinary rows a high leverage.
        plain = most_extreme(replace(model, converged=False), count)
    blamed = [row for each in earlier if isinstance(each, BrokenIdentity) for row in each.rows]
    formulas = [each for each in earlier if isinstance(each, Dependency | HiddenIdentity)]
    tied = case.design.terms_with(name for each in formulas for name in each.variables)
    searches = [({key: plain[key] for key in ("row", "hat")}, _remote_sets)]
    if case.has_effects and model.converged:
        searches.append((fitted, _outlying_sets))
    tried: list[list[int]] = [[]]
    for every, suspects in searches:
        measures = {key: values[~np.isin(every["row"], blamed)] for key, values in every.items()}
        for chosen in suspects(case, measures):
            if (rows := sorted(measures["row"][chosen].tolist())) in tried:
                continue
            tried.append(rows)
            if not (rest := leaving_out(model, rows)) or rest.converged != model.converged:
                continue
            if change := _changed_overlap(case, rest, tied) or _changed_conclusion(case, rest):
                own = {key: values[chosen] for key, values in measures.items()}
                return [_evidence(case, rows, change, own)]
    return []


def _examined(case: Case) -> Model:
    model = case.model
    if not model.has(Need.SUBMODELS):  # Its predictors can be examined without such a refit.
        return replace(model, fit=model.base, family=LINEAR, estimator=LEAST_SQUARES)
    # Robust errors allow for overdispersion, but residuals have to be scaled by it as well.
    if model.spec.robust and model.pearson_dispersion >= case.limits.dispersion:
        return with_estimated_dispersion(model)
    return model


def _evidence(
    case: Case, rows: list[int], change: Change, measures: dict[str, Array]
) -> InfluentialRows:
    severity = case.severity(change.terms, "caution")
    if change.effect == "move" and not case.exposure:
        severity = "caution"
    variables = case.design.variables_of(change.terms)
    return InfluentialRows(change, measures, severity=severity, variables=variables, rows=rows)


def _remote_sets(case: Case, measures: dict[str, Array]) -> list[Array]:
    """Rows of a higher leverage than normal predictors would give to any, fewest first."""
    model, slopes, hat = case.model, case.model.rank - 1, measures["hat"]
    with np.errstate(all="ignore"):
        distance = model.df_residual * (hat - 1 / model.n) / (slopes * (1 - hat))
    remote = f_tail(distance, slopes, model.df_residual) < case.limits.alarm / model.n
    order = np.argsort(-hat, kind="stable")[: np.count_nonzero(remote)]
    sets = [*order[:3, None], *(order[:size] for size in range(2, _MOST_ROWS + 1))]
    # Rows cannot change a VIF k-fold unless their leverages add up to 1 - 1/k.
    return [each for each in sets if hat[each].sum() >= 1 - 1 / case.limits.vif_change]


def _outlying_sets(case: Case, measures: dict[str, Array]) -> list[Array]:
    """Rows with a larger residual than chance would give to any, and enough pull to matter."""
    model, studentized = case.model, measures["studentized"]
    odd = two_sided(studentized, model_based(model).df - 1) < case.limits.alarm / model.n
    pull = np.nan_to_num(measures["cooks_distance"]) * model.rank
    # An outlier can also hide an effect by swelling the residual variance.
    matters = odd & ((pull >= 1) | (studentized**2 > model.df_residual / 4))
    order = np.argsort(-pull)
    return [order[matters[order]][:size] for size in range(1, 4)]


def _changed_overlap(case: Case, rest: Model, tied: list[int]) -> Change | None:
    model, limits = case.model, case.limits
    before, after = case.inflation, inflation(rest.geometry)
    with np.errstate(invalid="ignore"):
        change = plain = after.worst / before.worst
        # A fit's own weights move with any row, so the predictors must show it too.
        if model.geometry is not model.base or rest.geometry is not rest.base:
            plain = inflation(rest.base).worst / case.base_inflation.worst
    created = overlapping(model, before, limits.vif, limits)
    created &= np.maximum(change, plain) <= 1 / limits.vif_change
    # A factor's rarest level leaves with its row, which is no news.
    numeric = [not case.factors_of(term) for term in range(len(change))]
    exact = np.isinf(after.worst) & numeric
    hidden = overlapping(rest, after, limits.vif, limits) | (exact & (exact.sum() > 1))
    hidden &= np.minimum(change, plain) >= limits.vif_change
    hidden[tied] = created[tied] = False  # Their formula is the cause, and has its own finding.
    figures = {"vif": before.worst, "vif_without": after.worst}
    return _change("hide", hidden, figures) or _change("create", created, figures)


def _changed_conclusion(case: Case, rest: Model) -> Change | None:
    model, limits = case.model, case.limits
    if not (case.has_effects and model.converged):
        return None
    # Without rows that agree with the rest, a p-value moves only because there is less to go on.
    with np.errstate(all="ignore"):
        disagreement = np.divide(model.deviance - rest.deviance, rest.dispersion)
    test = chi_squared_test(disagreement, model.n - rest.n, model_based(rest).df)
    if not test.p_value < limits.alarm:
        return None
    p_with, p_without = case.p_values, infer(rest).term_p_values()
    low, high = np.minimum(p_with, p_without), np.maximum(p_with, p_without)
    moved = (low < limits.alpha) & (high >= limits.alpha) & (high >= _P_CHANGE * low)
    slopes = [case.is_slope(term) for term in range(len(moved))]
    before, after = (
        np.where(slopes, each.fit.estimates[case.design.firsts], np.nan) for each in (model, rest)
    )
    moved |= (high < limits.alpha) & (before * after < 0)
    figures = {
        "estimate": case.effect(before),
        "p_value": p_with,
        "estimate_without": case.effect(after),
        "p_value_without": p_without,
    }
    return _change("move", moved, figures)


def _change(effect: str, changed: Array, figures: dict[str, Array]) -> Change | None:
    terms = np.flatnonzero(changed).tolist()
    own = {key: values[terms] for key, values in figures.items()}
    return Change(effect, terms, own) if terms else None

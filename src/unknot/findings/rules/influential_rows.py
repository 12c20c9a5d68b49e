"""A few rows that move an estimate, or that create or hide collinearity."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import log
from typing import NamedTuple

import numpy as np

from unknot.collinearity.vif import inflation
from unknot.data.variables import Array
from unknot.diagnostics.deletion import Deleted, Extremes, extremes, log_chance_of, stand_out
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence, NotChecked
from unknot.findings.rules import assumption
from unknot.findings.rules.dependency import Dependency
from unknot.findings.rules.identity import BrokenIdentity, HiddenIdentity
from unknot.findings.rules.overlap.groups import overlapping
from unknot.findings.rules.suspect_values import SuspectValues
from unknot.findings.shifts import Shift, shifts, touches_exposure, watched, within
from unknot.formula.syntax import Name
from unknot.inference.covariance import model_based
from unknot.inference.distributions import chi_squared_test, f_tail, two_sided
from unknot.models.building import with_estimated_dispersion
from unknot.models.estimators import LEAST_SQUARES
from unknot.models.families.linear import LINEAR
from unknot.models.model import Model, Need
from unknot.models.residuals import has_residuals
from unknot.models.rows import leaving_out, ranges, values_at
from unknot.models.samples import numeric_among

_MOST_REFITS = 3
_MOST_REMOTE = 5
_REMOTE = 0.9
"""A leverage that skewed predictors seldom give to a row by chance."""
_GROSS = 5
"""Standard errors from the fit of the other rows, at which a row is taken not to belong."""
_SHIFT = 2
"""Standard errors by which rows must move an estimate, unless they are clear outliers."""


class OddValue(NamedTuple):
    """One that is well outside the range of the other rows."""

    variable: str
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class InfluentialRows(Evidence):
    effect: str
    """`move` an estimate or `widen` its interval; `create` or `hide` collinearity."""
    terms: list[int]
    moved: list[Shift]
    vifs: tuple[Array, Array] | None
    """Of the terms, with the rows and without."""
    leverage: Array
    errors: Array | None = None
    """Of the other rows' predictions, in standard errors, if these rows are outliers."""
    odd: tuple[OddValue, ...] = ()
    form: assumption.Form | None = None
    """One on the log scale, in which the rows are ordinary."""
    fault: bool = False
    """Whether the rows so plainly do not belong that the rest is judged without them."""


class _Candidate(NamedTuple):
    chosen: Array
    deleted: Deleted
    least_error: float
    """0 unless the rows are outliers."""


def find(case: Case, earlier: Earlier) -> list[InfluentialRows | NotChecked]:
    asked, case = case.model, case.as_judged()
    if (model := _examined(case)) is not case.model:
        case = replace(case, model=model)
    if model.df_residual < 5:
        return [NotChecked("influential rows", "for want of rows")]
    if model.base.working.rank < 2:
        return []
    kept = extremes(model)
    faults = (each for each in earlier if isinstance(each, BrokenIdentity | SuspectValues))
    blamed = [row for each in faults for row in each.rows]
    judged = case.has_effects and has_residuals(model)
    found = _moving(case, kept, blamed) if judged else None
    found = found or _changing_vifs(case, kept, blamed, earlier)
    if found:
        return [replace(found, refit=within(asked, _others(found.rows)) if found.fault else None)]
    if not judged and asked.has(Need.OUTCOME):
        return [
            NotChecked("the influence of rows on estimates", "as the fit leaves nothing to test")
        ]
    return []


def _others(rows: list[int]) -> str:
    if len(rows) == 1:
        return f"row_number() != {rows[0]}"
    return f"!(row_number() %in% c({', '.join(map(str, rows))}))"


def _examined(case: Case) -> Model:
    model = case.model
    if not model.has(Need.SUBMODELS):  # Its predictors can be examined without such a refit.
        return replace(model, fit=model.base, family=LINEAR, estimator=LEAST_SQUARES)
    # Robust errors allow for overdispersion, but residuals have to be scaled by it as well.
    if model.spec.robust and model.pearson_dispersion >= case.limits.dispersion:
        return with_estimated_dispersion(model)
    return model


def _moving(case: Case, kept: Extremes, blamed: list[int]) -> InfluentialRows | None:
    loadings = kept.loadings(watched(case)[1])
    candidates = [
        each
        for each in _candidates(case, kept, loadings)
        if not {*kept.rows[each.chosen]} & {*blamed}
    ]
    for chosen, deleted, least_error in candidates[:_MOST_REFITS]:
        rows = np.unique(kept.rows[chosen]).tolist()
        if not (rest := leaving_out(case.model, rows)) or not rest.converged:
            continue
        gain = _gain(case.model, rest)  # The formulas were only a first step, if the fit iterates.
        if not _beyond_chance(case, chosen, deleted._replace(gain=gain), loadings):
            continue
        every = shifts(case, rest)
        least = 1 if least_error else _SHIFT
        moved = [each for each in every if each.matters(case.limits.alpha, least)]
        gross = min(least_error, np.sqrt(gain / len(rows))) >= _GROSS
        moved += [each for each in every if gross and each.changes_conclusion and each not in moved]
        widened = [each for each in every if gross and each.is_widened]
        if not (moved or widened) or _show_a_curve(case, rows, rest):
            continue
        doubled = [each for each in widened if each.widening >= 2]
        logged = assumption.on_log_scale(case)
        logged = logged if logged and _are_ordinary(case, logged.model, rows) else None
        gross = gross and not logged
        terms = list(dict.fromkeys(each.contrast.term for each in moved or widened))
        return InfluentialRows(
            "move" if moved else "widen",
            terms,
            moved or widened,
            None,
            kept.leverage[np.sort(chosen)],
            deleted.errors[np.sort(chosen)] if least_error else None,
            _odd_values(rest, rows),
            fault=gross,
            form=logged,
            severity=_severity(case, moved or doubled, gross, least_error, kept.leverage[chosen]),
            variables=case.design.variables_of(terms),
            rows=rows,
        )
    return None


def _candidates(case: Case, kept: Extremes, loadings: Array) -> list[_Candidate]:
    """Outliers first, and then the sets that move an estimate most for their size."""
    sets = [*kept.remote_sets(), *kept.pulling_sets(loadings, _SHIFT / 2)]
    if not case.model.family.two_valued:
        sets += kept.outlying_sets()
    found = []
    for chosen in map(np.array, dict.fromkeys(tuple(sorted(each)) for each in sets)):
        deleted = kept.without(chosen, loadings)
        least_error = 0 if case.model.family.two_valued else stand_out(deleted, chosen)
        moves = deleted.shift >= (1 if least_error else 0.75 * _SHIFT)
        swells = least_error and deleted.gain >= case.model.df_residual / 4
        if (moves or swells) and _beyond_chance(case, chosen, deleted, loadings):
            found.append(_Candidate(chosen, deleted, least_error))

    outliers = sorted((each for each in found if each.least_error), key=lambda c: len(c.chosen))
    pulling = [each for each in found if not each.least_error]
    pulling.sort(key=lambda each: -each.deleted.shift / len(each.chosen) ** 0.5)
    return sorted(outliers, key=lambda each: _falls_short(each, outliers[-1])) + pulling


def _falls_short(some: _Candidate, whole: _Candidate) -> bool:
    """Fewer rows will do if they move the estimates as far as all do, or dwarf the rest."""
    apart = np.abs(some.deleted.moves - whole.deleted.moves) > whole.deleted.std_errors
    return bool(apart.any()) and some.least_error < 4 * whole.least_error


def _beyond_chance(case: Case, chosen: Array, deleted: Deleted, loadings: Array) -> bool:
    """Whether rows disagree with the others by more than the search for them would give.

    Bonferroni's allowance is shared among sets equally or, in the test of one effect's shift, by
    the rows' partial leverages. That spends it on the rows that are able to move the effect.
    """
    model, size = case.model, len(chosen)
    # Few sets that pass also move an estimate, and fewer still are gross outliers.
    level = case.limits.alpha if stand_out(deleted, chosen) >= _GROSS else 2 * case.limits.alarm
    df = model_based(model).df - size
    joint = chi_squared_test(deleted.gain, size, df).p_value
    shifted = two_sided(np.minimum(np.abs(deleted.z), np.sqrt(deleted.gain)), df)
    allowed = log_chance_of(
        np.column_stack([1 / (model.n - np.arange(size)), loadings[chosen] ** 2])
    )
    allowed[1:] -= log(max(len(shifted), 1))
    with np.errstate(divide="ignore"):
        return bool((np.log([joint, *shifted]) < allowed + log(level)).any())


def _gain(model: Model, rest: Model) -> float:
    with np.errstate(all="ignore"):
        return float(np.divide(max(model.deviance - rest.deviance, 0), rest.dispersion))


def _show_a_curve(case: Case, rows: list[int], rest: Model) -> bool:
    """Whether the rows are only where a curve, which the others have too, shows most."""
    form = assumption.advised_form(case)
    if not (form and _are_ordinary(case, form.model, rows, _gain(case.model, rest) / 4)):
        return False
    return assumption.persists(case, rest)


def _are_ordinary(case: Case, model: Model, rows: list[int], small_gain: float = 0) -> bool:
    if not (rest := leaving_out(model, rows)):
        return False
    test = chi_squared_test(gain := _gain(model, rest), len(rows), model_based(rest).df)
    return bool(gain < small_gain or test.p_value >= case.limits.alarm / case.model.n)


def _severity(
    case: Case, moved: list[Shift], gross: bool, least_error: float, leverage: Array
) -> str:
    """Several ordinary rows, picked for their pull, can move many an estimate somewhat."""
    model, count = case.model, len(leverage)
    asked = [each for each in moved if touches_exposure(case, [each.contrast.term])]
    few = count <= (max(3, model.n / 10) if least_error else 2)
    remote = leverage.mean() >= 2 * model.base.working.rank / model.n
    if not any(few or least_error >= _GROSS or (remote and s.size >= 2 * _SHIFT) for s in asked):
        return "note"
    return "serious" if gross and any(each.changes_conclusion for each in asked) else "caution"


def _changing_vifs(
    case: Case, kept: Extremes, blamed: list[int], earlier: Earlier
) -> InfluentialRows | None:
    formulas = [each for each in earlier if isinstance(each, Dependency | HiddenIdentity)]
    tied = case.design.terms_with(name for each in formulas for name in each.variables)
    for chosen in _remote_sets(case, np.where(np.isin(kept.rows, blamed), 0, kept.leverage)):
        rows = np.unique(kept.rows[chosen]).tolist()
        if not (rest := leaving_out(case.model, rows)) or rest.converged != case.model.converged:
            continue
        after = inflation(rest.geometry).worst
        for effect, changed in _changed_vifs(case, rest).items():
            changed[tied] = False  # Their formula is the cause, and has its own finding.
            if terms := np.flatnonzero(changed).tolist():
                vifs = case.inflation.worst[terms], after[terms]
                alone = len(rows) == 1 and kept.leverage[chosen[0]] >= _REMOTE
                large = alone and len(terms) > 1 and np.max(vifs) >= case.limits.serious_vif
                return InfluentialRows(
                    effect,
                    terms,
                    [],
                    vifs,
                    kept.leverage[np.sort(chosen)],
                    odd=_odd_values(rest, rows),
                    fault=effect == "create",
                    severity=case.severity(terms, "caution" if large else "note"),
                    variables=case.design.variables_of(terms),
                    rows=rows,
                )
    return None


def _remote_sets(case: Case, hat: Array) -> Iterator[Array]:
    """Rows of a higher leverage than normal predictors would give to any, fewest first."""
    model, slopes = case.model, case.model.base.working.rank - 1
    with np.errstate(all="ignore"):
        distance = model.df_residual * (hat - 1 / model.n) / (slopes * (1 - hat))
    remote = f_tail(distance, slopes, model.df_residual) < case.limits.alarm / model.n
    order = np.argsort(-hat, kind="stable")[: min(np.count_nonzero(remote), _MOST_REMOTE)]
    for each in (*order[:3, None], *(order[:size] for size in range(2, len(order) + 1))):
        # Rows cannot change a VIF k-fold unless their leverages add up to 1 - 1/k.
        if hat[each].sum() >= 1 - 1 / case.limits.vif_change:
            yield each


def _changed_vifs(case: Case, rest: Model) -> dict[str, Array]:
    """The terms whose collinearity the rows hide, and those whose collinearity they create."""
    model, limits = case.model, case.limits
    before, after = case.inflation, inflation(rest.geometry)
    with np.errstate(invalid="ignore"):
        change = plain = after.worst / before.worst
        # A fit's own weights move with any row, so the predictors must show it too.
        if model.geometry is not model.base or rest.geometry is not rest.base:
            plain = inflation(rest.base).worst / case.base_inflation.worst
    created = overlapping(model, before, limits.vif, limits) & (after.worst < limits.vif)
    created &= np.maximum(change, plain) <= 1 / limits.vif_change
    # A factor's rarest level leaves with its row, which is no news.
    numeric = [not case.factors_of(term) for term in range(len(change))]
    varies = rest.base.deviations[case.design.firsts] > rest.base.noise[case.design.firsts]
    exact = np.isinf(after.worst) & numeric & varies
    hidden = overlapping(rest, after, limits.vif, limits) & (before.worst < limits.serious_vif)
    hidden |= exact & (exact.sum() > 1)
    hidden &= np.minimum(change, plain) >= limits.vif_change
    return {"hide": hidden, "create": created}


def _odd_values(rest: Model, rows: list[int]) -> tuple[OddValue, ...]:
    formula = rest.design.formula
    names = numeric_among(rest, replace(formula, weights=None, auxiliary=()).variables)
    if not (len(rows) == 1 and names and rest.has(Need.FORMULA)):
        return ()
    nodes = list(map(Name, names))
    found = map(OddValue, names, values_at(rest, nodes, rows)[0], *ranges(rest, nodes).T)
    return tuple(
        each
        for each in found
        if max(each.low - each.value, each.value - each.high) > (each.high - each.low) / 4 > 0
    )

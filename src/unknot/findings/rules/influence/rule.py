"""Influential rows in any model. One with no leverage has them found by scores, and by refits."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from unknot.diagnostics.deletion import Extremes, extremes
from unknot.diagnostics.marks import mark_of
from unknot.diagnostics.odd_values import are_errors, odd_values
from unknot.diagnostics.pulls import largest_dfbetas
from unknot.findings.case import Case
from unknot.findings.evidence import (
    NO_CLAIM,
    Earlier,
    Evidence,
    Inconclusive,
    NotChecked,
)
from unknot.findings.rule import Condition, why_not
from unknot.findings.rules.assumption import rule as assumption
from unknot.findings.rules.influence.evidence import (
    InfluentialRows,
    at_fault,
    doubt_about,
    is_asked,
    leverage_of,
)
from unknot.findings.rules.influence.moving import dominating, moving
from unknot.findings.rules.influence.remote import changing_vifs, wild_value
from unknot.findings.rules.influence.single import single_row_signs
from unknot.findings.rules.too_few_rows import is_scarce
from unknot.findings.shifts import other_than, shifts, watched, within
from unknot.findings.tables import is_table
from unknot.models.building import with_estimated_dispersion
from unknot.models.estimators import LEAST_SQUARES
from unknot.models.excerpts import MOST_ROWS
from unknot.models.families.linear import LINEAR
from unknot.models.model import Model, Need
from unknot.models.residuals import has_residuals
from unknot.models.rows import leaving_out

_SUBJECT = "influential rows"
_MOST_REFITS = 3
_MOST_REMOTE = 3
_MOST = 0.8
_WORTH_A_REFIT = 0.5
"""A dfbetas. One step can fall well short of what a refit shows."""
_SHIFT = 2
"""Simulated: standard errors by which rows must move an estimate, unless a conclusion changes."""


def find(case: Case, earlier: Earlier) -> list[Evidence]:
    found, model = _search(case, earlier), case.model
    is_sound = case.has_estimates and model.converged and model.has(Need.SUBMODELS)
    is_mended = any(each.refit for each in found)
    has_extremes = model.has(Need.LEVERAGE) or model.parameters
    if (
        is_sound
        and has_extremes
        and not is_mended
        and (wild := wild_value(case, at_fault(earlier)))
    ):
        return [wild]
    is_open = all(each is NO_CLAIM or isinstance(each, Inconclusive) for each in found)
    if is_sound and is_open and not at_fault(earlier):
        found = [*found, *single_row_signs(_as_examined(case))]
    return [*map(_as_cells, found)] if is_table(case) else found


def _as_cells(found: Evidence) -> Evidence:
    if isinstance(found, InfluentialRows) and not found.is_error:
        return doubt_about(found.rows, "an interaction may fit it")
    return found


def _search(case: Case, earlier: Earlier) -> list[Evidence]:
    model = case.model
    if model.has(Need.LEVERAGE):
        return _by_deletion(case, earlier)
    if not model.parameters:
        return [NotChecked(_SUBJECT, f"as {model.why_not(Need.LEVERAGE)}")]
    if not model.converged:
        return [NotChecked(_SUBJECT, "as the fit has no finite solution")]
    if model.base.working.rank < 2:
        return []
    if model.df_residual < 5:
        return [NotChecked(_SUBJECT, "for want of rows")]
    kept, blamed = extremes(case.equations[0].model), at_fault(earlier)
    tried = (rows for rows in _candidates(case, kept) if {*rows}.isdisjoint(blamed))
    searches = chain(
        (found for rows in tried if (found := _confirmed(case, rows))),
        changing_vifs(case, kept, ~np.isin(kept.rows, blamed), earlier),
    )
    return _first(model, searches)


def _by_deletion(case: Case, earlier: Earlier) -> list[Evidence]:
    asked, case = case.model, _as_examined(case)
    model = case.model
    if model.df_residual < 5:
        return [NotChecked(_SUBJECT, "for want of rows")]
    if model.base.working.rank < 2:
        return []
    kept = extremes(model)
    free = ~np.isin(kept.rows, at_fault(earlier))
    judged = case.has_effects and has_residuals(model)
    searches = [moving(case, kept, free)] if judged else []
    searches.append(changing_vifs(case, kept, free, earlier))
    searches += [dominating(case, kept, free)] if judged else []
    found = _first(asked, chain(*searches))
    if found and isinstance(first := found[0], InfluentialRows):
        if not judged:
            return found
        rest = leaving_out(model, first.rows)
        successor = _rival(extremes(rest), first) if rest and has_residuals(rest) else None
        return [
            replace(
                first,
                mark=mark_of(asked, first.rows),
                main_row=_main_row(case, first),
                rival=_rival(kept, first),
                successor=successor,
            )
        ]
    if not judged and asked.has(Need.OUTCOME):
        why = why_not(case, Need.OUTCOME) or why_not(case, Condition.RESIDUALS)
        why = why or "as the fit leaves nothing to test"
        return [NotChecked("the influence of rows on estimates", why)]
    return found


def _first(model: Model, searches: Iterable[Evidence]) -> list[Evidence]:
    """The first finding, or else the last reason why there is none."""
    unreported: list[Evidence] = []
    for found in searches:
        if isinstance(found, InfluentialRows):
            refit = within(model, other_than(found.rows)) if found.is_error else None
            return [replace(found, refit=refit)]
        unreported = [found]
    return unreported


def _main_row(case: Case, found: InfluentialRows) -> int | None:
    if (
        not (found.effect == "move" and 1 < len(found.rows) <= _MOST_REMOTE)
        or case.model.n > MOST_ROWS
    ):
        return None
    whole = found.moved[0]
    for row in found.rows:
        rest = leaving_out(case.model, [row])
        for each in shifts(case, rest) if rest and rest.converged else ():
            if each.contrast.label == whole.contrast.label and each.change / whole.change > _MOST:
                return row
    return None


def _rival(kept: Extremes, found: InfluentialRows) -> tuple[int, float] | None:
    at = kept.cooks_distance.argmax()
    row, distance = int(kept.rows[at]), float(kept.cooks_distance[at])
    return None if distance < 1 or row in found.rows or found.is_error else (row, distance)


def _as_examined(case: Case) -> Case:
    case = case.as_judged()
    return case if (model := _examined(case)) is case.model else replace(case, model=model)


def _examined(case: Case) -> Model:
    model = case.model
    if not model.has(Need.SUBMODELS):  # Its predictors can be examined without such a refit.
        return replace(model, fit=model.base, family=LINEAR, estimator=LEAST_SQUARES)
    # Robust errors allow for overdispersion, but residuals have to be scaled by it as well.
    if model.spec.robust and model.pearson_dispersion >= case.limits.dispersion:
        return with_estimated_dispersion(model)
    return model


def _candidates(case: Case, kept: Extremes) -> Iterator[list[int]]:
    """Remote rows come first: a fit that bends to meet one leaves it no score."""
    remote = [each for each in kept.remote_sets() if len(each) <= _MOST_REMOTE]
    sets = [np.unique(kept.rows[each]).tolist() for each in remote if kept.remote[each].all()][::-1]
    sizes: dict[int, float] = {}
    for equation in case.equations:
        contrasts, weights = watched(equation)
        asked = weights[np.flatnonzero([is_asked(case, each.term) for each in contrasts])]
        for row, size in largest_dfbetas(equation.model, asked, _MOST_REFITS).items():
            sizes[row] = max(size, sizes.get(row, 0))
    pulling = sorted(sizes, key=lambda row: -sizes[row])[:_MOST_REFITS]
    yield from sets
    yield from ([row] for row in pulling if sizes[row] >= _WORTH_A_REFIT and [row] not in sets)


def _confirmed(case: Case, rows: list[int]) -> Evidence | None:
    if not (rest := leaving_out(case.model, rows)) or not rest.converged:
        return None
    alpha, every = case.limits.alpha, shifts(case, rest)
    far = [each for each in every if each.matters(alpha, _SHIFT)]
    # To pick rows until something is significant would be a search for significance.
    moved = far or [each for each in every if each.size >= 1 and each.is_lost(alpha)]
    if not moved:
        return None
    odd = odd_values(rest, rows)
    is_error = bool(far) and are_errors(odd)
    asked = [each for each in moved if is_asked(case, each.contrast.term)]
    if not is_error and (not asked or assumption.persists(case, rest)):
        return doubt_about(rows, f"influence on {case.names([moved[0].contrast.term])}")
    is_clear = far and (is_error or not is_scarce(case))
    severity = "caution" if is_clear and asked else "note"
    if is_error and any(each.changes_conclusion for each in asked):
        severity = "serious"
    moved = moved if is_error else asked
    terms = list(dict.fromkeys(each.contrast.term for each in moved))
    return InfluentialRows(
        effect="move",
        terms=terms,
        leverage=leverage_of(case, rows),
        moved=moved,
        odd=odd,
        is_error=is_error,
        outlying=bool(is_clear),
        severity=severity,
        variables=case.design.variables_of(terms),
        rows=rows,
    )

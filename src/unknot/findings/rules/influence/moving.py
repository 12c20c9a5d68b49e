"""A few rows that move an estimate, or on which it rests.

Outliers are found by least trimmed squares, so that they cannot mask each other. Each must be
unusual, and a refit must confirm their effect.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import log
from typing import NamedTuple

import numpy as np

from unknot.data.variables import Array
from unknot.diagnostics.deletion import Deleted, Extremes, log_chance_of, stand_out
from unknot.diagnostics.odd_values import are_errors, odd_values
from unknot.diagnostics.outcome_shape import has_single_events
from unknot.findings.case import Case
from unknot.findings.evidence import (
    Evidence,
)
from unknot.findings.rules.influence.evidence import (
    GROSS,
    REMOTE,
    InfluentialRows,
    are_many,
    doubt_about,
    is_asked,
    refit_without,
)
from unknot.findings.rules.influence.excuses import unless_misspecified
from unknot.findings.rules.rival_causes import (
    gain_without,
    local_variance,
    logs_matter,
    sd_ratio,
)
from unknot.findings.shifts import Shift, shifts, watched
from unknot.inference.covariance import model_based
from unknot.inference.distributions import chi_squared_test, two_sided
from unknot.output.words import number

_MOST_REFITS = 3
_OUTLYING = 3
"""Standard errors from the fit of the other rows, at which a row is unusual."""
_SHIFT = 2
"""Standard errors by which rows must move an estimate, unless they are clear outliers."""
_FAR = 2.5
"""The same, in the model's own, for a single row that need not disagree with the others."""
_HEAVY = 0.5
"""A leverage under the fit's weights."""
_EXTREME = 4
"""A Cook's distance."""
_SPARSE = 5
"""Rows for each coefficient. With fewer, some effect or other will often rest on one row."""
_DOMINANT = 1 / 3
"""A partial leverage: the share of what is known about an effect that one row supplies."""


class _Candidate(NamedTuple):
    chosen: Array
    deleted: Deleted
    least_error: float
    """0 unless the rows are outliers."""


def moving(case: Case, kept: Extremes, free: Array) -> Iterator[Evidence]:
    """Rows that disagree with the others, and so move an estimate or widen its interval."""
    contrasts, weights = watched(case)
    loadings = kept.loadings(weights)
    asked = np.array([is_asked(case, each.term) for each in contrasts], bool)
    candidates = [c for c in _candidates(case, kept, loadings, asked) if free[c.chosen].all()]
    for chosen, deleted, least_error in candidates[:_MOST_REFITS]:
        rows, rest = refit_without(case, kept, chosen)
        if not rest:
            continue
        spread = sd_ratio(case, rest)
        # The formulas were only a first step, if the fit iterates.
        gain = gain_without(case.model, rest, rows) / kept.excess[chosen].max()
        gain /= max(spread, local_variance(case, rows, rest))
        if not _beyond_chance(case, chosen, deleted._replace(gain=gain), loadings):
            continue
        size = min(least_error, np.sqrt(gain / len(rows)))
        effect, moved = _effect(case, shifts(case, rest), size)
        if not moved:
            continue
        odd = odd_values(rest, rows)
        gross_error = least_error if size >= GROSS else 0
        is_error = bool(gross_error and are_errors(odd, spread))
        wanted = [each for each in moved if is_error or is_asked(case, each.contrast.term)]
        moved = wanted or moved
        terms = list(dict.fromkeys(each.contrast.term for each in moved))
        severity = _severity(case, effect, moved, gross_error, len(rows))
        found = InfluentialRows(
            effect=effect,
            terms=terms,
            leverage=kept.leverage[chosen],
            moved=moved,
            errors=deleted.errors[chosen] if least_error else None,
            odd=odd,
            is_error=is_error,
            outlying=bool(least_error),
            severity="caution" if is_error and severity == "note" else severity,
            variables=case.design.variables_of(terms),
            rows=rows,
        )
        if not wanted:  # They matter only if they show that the exposure is on the wrong scale.
            found = replace(found, severity="caution")
            scaled = unless_misspecified(case, found, rest) if logs_matter(case) else found
            is_scale = (
                isinstance(scaled, InfluentialRows) and scaled.form and scaled.form.is_rescaling
            )
            yield scaled if is_scale else doubt_about(rows, f"influence on {case.names(terms[:3])}")
            continue
        yield unless_misspecified(case, found, rest)
        return


def _effect(case: Case, every: list[Shift], size: float) -> tuple[str, list[Shift]]:
    """`size` is how many standard errors out the rows are, or 0 if they are not outliers."""
    alpha, gross = case.limits.alpha, size >= GROSS
    if not size:  # To pick rows until something is significant would be a search for significance.
        every = [each for each in every if each.before["p_value"] < alpha]
    moved = [
        each
        for each in every
        if each.matters(alpha, 1 if size else _SHIFT)
        or (gross and (each.changes_conclusion or each.size >= GROSS))
    ]
    if moved and all(each.size < 1 and each.is_widened for each in moved):
        return "widen", moved
    if moved or not gross:
        return "move", moved
    return "widen", [each for each in every if each.is_widened]


def dominating(case: Case, kept: Extremes, free: Array) -> Iterator[Evidence]:
    """One row on which an estimate rests, though it need not disagree with the others."""
    contrasts, weights = watched(case)
    exposed = [bool(case.exposure) and is_asked(case, each.term) for each in contrasts]
    partial = (kept.loadings(weights[np.flatnonzero(exposed)]) ** 2).max(axis=1, initial=0)
    # A large count weighs on the fit even if its predictors are ordinary.
    heavy = (kept.hat.diagonal() / kept.excess >= _HEAVY) & (not has_single_events(case.model))
    partial, cooks = partial * kept.remote * free, kept.cooks_distance * free
    cooks *= kept.remote | heavy
    for at in dict.fromkeys([cooks.argmax(), partial.argmax()]):
        if cooks[at] < 1 and partial[at] < _DOMINANT:
            continue
        rows, rest = refit_without(case, kept, np.array([at]))
        if not rest:
            continue
        extreme, alpha = cooks[at] >= _EXTREME, case.limits.alpha
        every = shifts(case, rest)
        moved = [
            each
            for each in every
            if (kept.remote[at] and each.is_lost(alpha))
            or (extreme and each.size >= each.widening * 2)
            or (cooks[at] >= 1 and each.matters(alpha, max(_FAR * each.widening, 1.5)))
        ]
        asked = [each for each in moved if is_asked(case, each.contrast.term)]
        if asked or not extreme:
            moved = asked
        elif moved:  # A covariate's slope is no news unless the exposure's is shown beside it.
            moved += [e for e in every if e.contrast.term in case.exposure and e.size >= 0.5]
        if not (terms := list(dict.fromkeys(each.contrast.term for each in moved))):
            if cooks[at] >= 1:
                yield doubt_about(rows, f"Cook's distance {number(cooks[at], 2)}")
            continue
        is_decisive = cooks[at] >= 1 and any(each.changes_conclusion for each in asked)
        if case.exposure:
            is_decisive |= any(each.is_lost(alpha) for each in asked)
        elif case.model.n < _SPARSE * case.model.rank:
            is_decisive &= extreme
        is_grave = is_decisive or (asked and extreme and kept.leverage[at] >= REMOTE)
        found = InfluentialRows(
            effect="dominate",
            terms=terms,
            leverage=kept.leverage[[at]],
            moved=moved,
            cooks_distance=float(cooks[at]),
            odd=odd_values(rest, rows),
            severity="caution" if is_grave else "note",
            variables=case.design.variables_of(terms),
            rows=rows,
        )
        yield unless_misspecified(case, found, rest) if cooks[at] >= 1 else found


def _candidates(case: Case, kept: Extremes, loadings: Array, asked: Array) -> list[_Candidate]:
    """Outliers first, and then the sets that move an estimate most for their size."""
    sets = [*kept.remote_sets(), *kept.pulling_sets(loadings[:, asked], _SHIFT / 2)]
    if not has_single_events(case.model):
        sets += kept.outlying_sets()
    found = []
    for chosen in map(np.array, dict.fromkeys(tuple(sorted(each)) for each in sets)):
        deleted = kept.without(chosen, loadings)
        least_error = 0 if has_single_events(case.model) else stand_out(deleted, chosen)
        moves = deleted.shift >= (1 if least_error else 0.75 * _SHIFT)
        swells = least_error and deleted.gain >= case.model.df_residual / 4
        unusual = kept.unusual(deleted.errors, _OUTLYING)[chosen].all()
        if unusual and (moves or swells) and _beyond_chance(case, chosen, deleted, loadings):
            found.append(_Candidate(chosen, deleted, least_error))

    outliers = sorted((each for each in found if each.least_error), key=lambda c: len(c.chosen))
    pulling = [each for each in found if not each.least_error]
    pulling.sort(key=lambda each: -each.deleted.shift / len(each.chosen) ** 0.5)
    return sorted(outliers, key=lambda each: _falls_short(each, outliers[-1])) + pulling


def _falls_short(some: _Candidate, whole: _Candidate) -> bool:
    """Fewer rows will do if they move the estimates as far as all do, or dwarf the rest."""
    apart = np.abs(some.deleted.moves - whole.deleted.moves) > whole.deleted.std_errors
    return bool(apart.any()) and some.least_error < 3 * whole.least_error


def _beyond_chance(case: Case, chosen: Array, deleted: Deleted, loadings: Array) -> bool:
    """Whether rows disagree with the others by more than the search for them would give.

    Bonferroni's allowance is shared among sets equally or, in the test of one effect's shift, by
    the rows' partial leverages. That spends it on the rows that are able to move the effect.
    """
    model, size = case.model, len(chosen)
    # Few sets that pass also move an estimate, and fewer still are gross outliers.
    level = case.limits.alpha if stand_out(deleted, chosen) >= GROSS else 2 * case.limits.alarm
    df = model_based(model).df - size
    joint = chi_squared_test(deleted.gain, size, df).p_value
    shifted = two_sided(np.minimum(np.abs(deleted.z), np.sqrt(deleted.gain)), df)
    allowed = log_chance_of(
        np.column_stack([1 / (model.n - np.arange(size)), loadings[chosen] ** 2])
    )
    allowed[1:] -= log(max(len(shifted), 1))
    with np.errstate(divide="ignore"):
        return bool((np.log([joint, *shifted]) < allowed + log(level)).any())


def _severity(case: Case, effect: str, moved: list[Shift], gross_error: float, count: int) -> str:
    """`gross_error` is 0 unless the rows are gross outliers."""
    asked = [each for each in moved if is_asked(case, each.contrast.term)]
    if effect == "widen":
        asked = [each for each in asked if each.widening >= 2 or each.changes_conclusion]
    # Ordinary rows that move one slope change predictions little.
    is_harmless = case.goal == "predict" or are_many(case, count)
    if not asked or (is_harmless and not gross_error):
        return "note"
    lost = any(each.changes_conclusion for each in asked)
    return "serious" if lost and gross_error >= 1.5 * GROSS else "caution"

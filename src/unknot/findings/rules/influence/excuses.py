"""Rows are not to blame if a curve or logarithms make them ordinary, and nothing rests on them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from unknot.diagnostics.deletion import extremes
from unknot.diagnostics.odd_values import OddValue, are_errors
from unknot.findings.case import Case
from unknot.findings.evidence import (
    NO_CLAIM,
    Evidence,
)
from unknot.findings.forms import Form, aic_gain, on_log_scale, shift_under
from unknot.findings.rules.assumption import rule as assumption
from unknot.findings.rules.assumption.patterns import DECISIVE_GAIN
from unknot.findings.rules.influence.evidence import (
    MOST_REMOTE,
    InfluentialRows,
    are_many,
    doubt_about,
)
from unknot.findings.rules.rival_causes import (
    are_much_of_a_level,
    are_ordinary,
    are_the_tail,
    cures,
    suit_logs_without,
)
from unknot.models.model import Model

_OUTLYING = 3
"""A studentized residual."""
_BEYOND_SKEW = 10
"""How much further out than an absurd value one must be for no long tail to explain it."""


def unless_misspecified(case: Case, found: InfluentialRows, rest: Model) -> Evidence:
    """Rows are not to blame if they are only where the wrong scale or a curve shows most.

    They are named all the same if a conclusion rests on them.
    """
    logged, advised = logs_for_the_rest(case, found.rows, found.odd), assumption.advised_form(case)
    if found.is_error and not logged:
        return found
    if advised and advised.is_rescaling and not logged:
        advised = None
    if advised and logged and aic_gain(case, advised) > aic_gain(case, logged) + DECISIVE_GAIN:
        if are_many(case, len(found.rows)):  # They are where the curve bends.
            return NO_CLAIM
        logged = None
    if advised and (judged := _beside_pattern(case, found, rest, advised, bool(logged))):
        return judged
    if logged and (found.effect == "widen" or cures(case, logged.model, found.rows, rest)):
        return replace(
            _excused(found),
            form=logged,
            ordinary=are_ordinary(case, logged.model, found.rows)
            or _none_stands_out(logged.model, found.rows),
            under_form=shift_under(case, logged, case.exposure),
        )
    is_dispersed = (
        not rest.family.normal and case.model.pearson_dispersion >= case.limits.dispersion
    )
    if is_dispersed and len(found.rows) > max(1, case.model.n / 6):
        return doubt_about(found.rows, "outlying, among counts that vary much")
    if are_much_of_a_level(case, rest):
        return doubt_about(found.rows, "outlying, in a level that varies more than others")
    if are_the_tail(case, found.rows, found.errors):
        return doubt_about(found.rows, "outlying, in the tail of a skewed outcome")
    return found


def logs_for_the_rest(case: Case, rows: list[int], odd: Sequence[OddValue]) -> Form | None:
    """A few wild values make logarithms look good, so the other rows must call for them too."""
    if are_errors(odd, spread=_BEYOND_SKEW) or not (logged := on_log_scale(case)):
        return None
    return logged if suit_logs_without(case.model, rows) else None


def _beside_pattern(
    case: Case, found: InfluentialRows, rest: Model, advised: Form, logs_help: bool
) -> Evidence | None:
    """None unless the remedy for a pattern in the residuals is one for the rows too."""
    if not cures(case, advised.model, found.rows, rest):
        return None
    persists = assumption.persists(case, rest)
    ordinary = are_ordinary(case, advised.model, found.rows)
    decisive = case.goal != "predict" and any(each.changes_conclusion for each in found.moved)
    if ordinary and not decisive and (persists or advised.is_rescaling):
        return NO_CLAIM  # The pattern has a finding of its own.
    if advised.is_rescaling:
        return None
    if persists:
        return replace(_excused(found), outlying=False)
    if not (ordinary and advised.is_curve) or logs_help:
        return None
    return NO_CLAIM if are_many(case, len(found.rows)) else replace(found, form=advised)


def _none_stands_out(model: Model, rows: list[int]) -> bool:
    """Many rows that were picked for being high would fail a joint test in any model."""
    kept = extremes(model)
    sizes = np.abs(kept.studentized[np.isin(kept.rows, rows)])
    return len(rows) > MOST_REMOTE and sizes.max(initial=0) < _OUTLYING


def _excused(found: InfluentialRows) -> InfluentialRows:
    severity = "note" if found.severity == "note" else "caution"
    return replace(found, is_error=False, severity=severity)

"""Rows of high leverage: one with an absurd value, or a few that create or hide collinearity."""

from collections.abc import Iterator

import numpy as np

from unknot.collinearity.vif import inflation
from unknot.data.variables import Array
from unknot.diagnostics.deletion import Extremes, extremes
from unknot.diagnostics.odd_values import OddValue, are_errors, odd_values
from unknot.findings.case import Case
from unknot.findings.evidence import (
    NO_CLAIM,
    Earlier,
    Evidence,
)
from unknot.findings.rules.assumption.rule import advised_form
from unknot.findings.rules.dependency import Dependency
from unknot.findings.rules.identity import HiddenIdentity
from unknot.findings.rules.influence.evidence import (
    MOST_REMOTE,
    REMOTE,
    InfluentialRows,
    doubt_about,
    is_asked,
    refit_without,
)
from unknot.findings.rules.influence.excuses import logs_for_the_rest
from unknot.findings.rules.overlap.groups import are_collinear
from unknot.findings.shifts import other_than, shifts, within
from unknot.inference.distributions import f_tail
from unknot.models.model import Model

_WILD = 0.25
"""The leverage from which an absurd value does much to set its slope."""


def wild_value(case: Case, blamed: list[int]) -> InfluentialRows | None:
    """It is an error whether or not the outcome happens to agree with it."""
    kept = extremes(case.equations[0].model)
    at = int(kept.leverage.argmax())
    if kept.leverage[at] < _WILD or not kept.remote[at] or kept.rows[at] in blamed:
        return None
    rows, rest = refit_without(case, kept, np.array([at]))
    odd = odd_values(rest, rows) if rest else []
    terms = case.design.terms_with(each.variable for each in odd if each.is_wild)
    if not (rest and terms and (refit := within(case.model, other_than(rows)))):
        return None
    shown = {*terms, *case.exposure}
    moved = [each for each in shifts(case, rest) if each.contrast.term in shown]
    is_decisive = any(e.changes_conclusion and is_asked(case, e.contrast.term) for e in moved)
    return InfluentialRows(
        effect="dominate",
        terms=terms,
        leverage=kept.leverage[[at]],
        moved=moved,
        odd=odd,
        is_error=True,
        refit=refit,
        severity="serious" if is_decisive else "caution",
        variables=case.design.variables_of(terms),
        rows=rows,
    )


def changing_vifs(case: Case, kept: Extremes, free: Array, earlier: Earlier) -> Iterator[Evidence]:
    formulas = [each for each in earlier if isinstance(each, Dependency | HiddenIdentity)]
    tied = case.design.terms_with(name for each in formulas for name in each.variables)
    for chosen in _remote_sets(case, kept.leverage * free):
        if kept.vif_reach(chosen) < case.limits.vif_change:
            continue
        rows, rest = refit_without(case, kept, chosen)
        if not rest:
            continue
        after = inflation(rest.geometry).worst
        for effect, changed in _changed_vifs(case, rest).items():
            changed[tied] = False  # Their formula is the cause, and has its own finding.
            if not (terms := np.flatnonzero(changed).tolist()):
                continue
            odd = odd_values(rest, rows)
            is_error = are_errors(odd, spread=3)  # No residual tells it from a skewed value.
            severity = case.severity(terms, "caution")
            if severity == "note" and not is_error:
                yield doubt_about(rows, "influence on the VIFs of covariates")
                continue
            if not is_error and _are_to_be_logged(case, terms, rows, odd):
                yield NO_CLAIM
                continue
            vifs = case.inflation.worst[terms], after[terms]
            is_remote = len(rows) == 1 and kept.leverage[chosen[0]] >= REMOTE
            large = is_remote and len(terms) > 1 and np.max(vifs) >= case.limits.serious_vif
            large &= is_error or not case.model.estimator.iterative
            yield InfluentialRows(
                effect=effect,
                terms=terms,
                leverage=kept.leverage[np.sort(chosen)],
                vifs=vifs,
                cooks_distance=None if chosen[1:].size else float(kept.cooks_distance[chosen[0]]),
                odd=odd,
                is_error=is_error,
                outlying=effect == "create",
                severity=severity if large else "note",
                variables=case.design.variables_of(terms),
                rows=rows,
            )


def _remote_sets(case: Case, hat: Array) -> Iterator[Array]:
    """Rows of a higher leverage than normal predictors would give to any, fewest first."""
    model, slopes = case.model, case.model.base.working.rank - 1
    with np.errstate(all="ignore"):
        distance = model.df_residual * (hat - 1 / model.n) / (slopes * (1 - hat))
    remote = f_tail(distance, slopes, model.df_residual) < case.limits.alarm / model.n
    order = np.argsort(-hat, kind="stable")[: min(np.count_nonzero(remote), MOST_REMOTE)]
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
    created = are_collinear(model, before, limits.vif, limits) & (after.worst < limits.vif)
    created &= np.maximum(change, plain) <= 1 / limits.vif_change
    # A factor's rarest level leaves with its row, which is no news.
    numeric = [not case.factors_of(term) for term in range(len(change))]
    varies = rest.base.deviations[case.design.firsts] > rest.base.noise[case.design.firsts]
    exact = np.isinf(after.worst) & numeric & varies
    hidden = are_collinear(rest, after, limits.vif, limits) & (before.worst < limits.vif)
    hidden |= exact & (exact.sum() > 1)
    hidden &= np.minimum(change, plain) >= limits.vif_change
    return {"hide": hidden, "create": created}


def _are_to_be_logged(case: Case, terms: list[int], rows: list[int], odd: list[OddValue]) -> bool:
    """A remote row is then only the tail of a skewed predictor, which has a finding of its own."""
    advised = advised_form(case) if case.has_effects else None
    if not (advised and advised.is_rescaling and logs_for_the_rest(case, rows, odd)):
        return False
    return all(case.design.names[term] not in advised.model.design.names for term in terms)

"""What errors that allow for dependence do to the intervals, and how much that matters.

It is a caution if an interval should be 15% wider. It is serious if significance is then lost (at
50% wider, with no exposure), or if a significant effect's interval should be three times as wide.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from unknot.data.variables import Array, gaps
from unknot.findings.case import Case
from unknot.findings.evidence import Evidence
from unknot.findings.places import column_at, places_of, row_of, stacked
from unknot.inference.kinds import infer
from unknot.inference.sandwich import understated
from unknot.inference.wald import Estimates
from unknot.models.building import with_spec
from unknot.models.equations import equations
from unknot.models.groupings import find_periods, find_ways
from unknot.models.model import Model
from unknot.models.options import HAC
from unknot.output.finding import SEVERITIES

WIDER, _MUCH_WIDER, _FAR_WIDER = 1.15, 1.5, 3
"""A 95% interval that should be so many times wider covers 91%, 81% and 49%."""
MOST_REFITTED = 100_000
_MOST_LEVELS = 8
"""A factor with more is taken for fixed effects, whose own intervals are not the question."""


class IntervalChange(NamedTuple):
    """One coefficient as it is, and in a fit that allows for the dependence."""

    place: int
    before: Mapping[str, float]
    after: Mapping[str, float]

    @property
    def widening(self) -> float:
        before, after = (each["ci_high"] - each["ci_low"] for each in self[1:])
        return after / before

    @property
    def error_ratio(self) -> float:
        """Unlike the widening, it owes nothing to lost degrees of freedom."""
        return self.after["std_error"] / self.before["std_error"]

    def is_lost(self, alpha: float) -> bool:
        return self.before["p_value"] < alpha and not self.after["p_value"] < alpha

    def is_gained(self, alpha: float) -> bool:
        return self.after["p_value"] < alpha <= self.before["p_value"]


@dataclass(frozen=True, eq=False)
class Dependence(Evidence):
    costs: list[IntervalChange]
    """The greatest first."""
    advised: Model
    options: Mapping[str, Any]
    """Those that give the advised errors."""


def asked_about(case: Case) -> Array:
    """The exposure's places or, without one, those of every term that is no set of effects."""
    design = case.design
    terms = case.exposure or [at for at, df in enumerate(design.df) if df <= _MOST_LEVELS]
    terms = design.hierarchy.with_higher(terms)
    places = places_of(case.model, design.columns_of(sorted(terms or range(len(design.spans)))))
    return places[np.isfinite(case.all_coefficients["ci_low"][places])]


def _is_effect(case: Case, term: int) -> bool:
    """Not so a coefficient that holds only at zero or a reference level, nor one of a curve."""
    design = case.design
    if term in design.hierarchy.higher:
        return False
    is_power = term in design.hierarchy.lower and len(design.term_variables[term]) == 1
    return not is_power and bool(design.df[term] == 1 or case.dummies[term])


def is_of_curve(case: Case, place: int) -> bool:
    """One coefficient of a spline or a polynomial is no effect that a reader could use."""
    design, term = case.design, column_at(case.model, place).term
    higher = design.hierarchy.higher.get(term, ())
    has_power = any(design.term_variables[at] == design.term_variables[term] for at in higher)
    return has_power or bool(design.df[term] > 1 and not case.dummies[term])


def costs_of(case: Case, advised: Model, among: Array | None = None) -> list[IntervalChange]:
    """A verdict that changes comes first, and then an effect that was significant."""
    before, after, alpha = case.all_coefficients, supported(advised), case.limits.alpha
    places = asked_about(case) if among is None else among

    def size(cost: IntervalChange) -> tuple[int, bool, bool, bool, float]:
        grade = -[*SEVERITIES, None].index(severity_of(case, cost))
        changed = cost.is_lost(alpha) or cost.is_gained(alpha)
        is_effect = _is_effect(case, column_at(case.model, cost.place).term)
        return (
            grade,
            is_effect,
            changed,
            cost.before["p_value"] < alpha,
            np.nan_to_num(cost.widening),
        )

    costs = (IntervalChange(at, row_of(before, at), row_of(after, at)) for at in places.tolist())
    return sorted(costs, key=size, reverse=True)


def severity_of(case: Case, cost: IntervalChange) -> str | None:
    """None if the advised errors change nothing."""
    widening, alpha = cost.widening, case.limits.alpha
    lost = cost.is_lost(alpha)
    if np.isnan(widening):
        return ("serious" if lost else "caution") if case.exposure else "note"
    # Among many coefficients, some p-value crosses the line by a hair.
    decisive = lost and widening >= (WIDER if case.exposure else _MUCH_WIDER)
    overstated = widening >= _FAR_WIDER and cost.before["p_value"] < alpha
    if case.goal != "predict" and (decisive or overstated):
        return "serious"
    if widening >= WIDER or (lost and case.exposure):
        return "note" if case.goal == "predict" and widening < _MUCH_WIDER else "caution"
    if widening <= 1 / WIDER:
        return "caution" if case.exposure and cost.is_gained(alpha) else "note"
    return None


def widening_under(cost: IntervalChange, other: Model) -> float:
    return cost._replace(after=row_of(supported(other), cost.place)).widening


def by_variance(case: Case, cost: IntervalChange) -> float | None:
    """How much robust errors alone widen the interval, if that is most of the widening."""
    model = case.model
    if model.spec.robust or model.n > MOST_REFITTED:
        return None
    alone = widening_under(cost, under(model, {"errors": "HC1"}))
    return alone if alone > max(cost.widening**0.75, 1) else None


def supported(model: Model) -> Estimates:
    """The coefficients, with no robust error where it rests on a row or cluster of leverage 1."""
    return stacked(map(_supported, equations(model)))


def _supported(model: Model) -> Estimates:
    inference = infer(model)
    hidden = understated(model, inference.covariance)
    return {
        key: values if key == "estimate" else np.where(hidden, np.nan, values)
        for key, values in inference.coefficients.items()
    }


def under(model: Model, options: Mapping[str, Any]) -> Model:
    """The same estimates with other errors. It is refitted only if rows lack an id or a time."""
    model = model.unpenalized or model
    given: Any = options
    lags = model.spec.lags if options["errors"] == HAC else None
    spec = replace(model.spec, errors=None, lags=None, profile=False).updated(
        given | {"lags": lags}
    )
    source = model.source
    added = [name for name in spec.roles if name not in model.spec.roles]
    if spec.is_survey or any(gaps(source.whole[name]).any() for name in added):
        return with_spec(model, spec)
    clusters, periods = find_ways(spec, source), find_periods(spec, source)
    return replace(model, spec=spec, clusters=clusters, periods=periods)

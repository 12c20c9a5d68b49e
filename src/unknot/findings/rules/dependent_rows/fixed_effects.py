"""An estimate with fixed effects of repeated units, where that is worth showing."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from unknot.data.names import quoted
from unknot.diagnostics.repeated_units import Unit
from unknot.diagnostics.row_order import Columns
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.places import row_of
from unknot.findings.rules.dependent_rows.costs import (
    MOST_REFITTED,
    IntervalChange,
)
from unknot.findings.shifts import changes_conclusion
from unknot.inference.description import unit_count
from unknot.inference.kinds import infer
from unknot.models.building import fit_formula
from unknot.models.model import Model, Need

FEWEST_UNITS = 10
"""Fewer are too few to cluster by alone."""
_MOST_EFFECTS, _LARGE_UNIT = 60, 20


class Within(NamedTuple):
    """A coefficient under fixed effects of the units."""

    formula: str
    model: Model
    estimates: Mapping[str, float]
    is_advised: bool
    """Whether the units are blocks, or too few to cluster by alone."""


def within_units(
    case: Case, columns: Columns, advised: Model, unit: Unit, cost: IntervalChange
) -> Within | None:
    """For a linear model of blocks or a panel, and wherever the units confound the exposure."""
    design, times = case.design, columns.time_names()
    are_few = unit.groups.max() + 1 < FEWEST_UNITS
    is_blocked = are_few or (len(case.exposure) == 1 and cost.widening < 1)
    taken = [*design.formula.variables, *([] if is_blocked and not are_few else times)]
    is_usual = advised.family.normal and bool(times or is_blocked)
    if case.goal == "predict" or case.model.clusters or not {*unit.names}.isdisjoint(taken):
        return None
    if not ((is_usual or case.exposure) and (formula := _with_fixed_effects(advised, unit))):
        return None
    try:
        written = replace(advised.spec, offset=None).formula(formula, advised.source)
        fixed = fit_formula(advised.spec, written, advised.source)
    except InputError:  # As when nothing varies within a stratum.
        return None
    if is_blocked and not case.exposure and fixed.estimated.sum() < advised.estimated.sum() - 1:
        return None  # They would absorb effects that are in question too.
    keys, key = [each.key for each in fixed.design.columns], design.columns[cost.place].key
    if key not in keys or not (fixed.converged or fixed.separation):
        return None
    found = row_of(infer(fixed).coefficients, keys.index(key))
    moved = abs(found["estimate"] - cost.after["estimate"]) / cost.after["std_error"]
    # An odds ratio also moves away from 1 with no confounding at all.
    is_confounded = moved >= 1 and changes_conclusion(cost.before, found, case.limits.alpha)
    is_news = (moved > 0.1 or is_blocked) if is_usual else is_confounded
    is_told = is_news and np.isfinite(found["p_value"])
    return Within(formula, fixed, found, is_blocked) if is_told else None


def _with_fixed_effects(model: Model, unit: Unit) -> str | None:
    """Unless they would be biased, as in a logistic model of small units, or slow to fit."""
    formula, count = model.design.formula, unit_count(model)
    if model.design.absorbed or not model.has(Need.FORMULA, Need.ONE_EQUATION):
        return None
    if model.family.normal:
        return f"{formula.text} | {'^'.join(map(quoted, unit.names))}"
    if (
        unit.names[1:]
        or count > min(_MOST_EFFECTS, model.n / _LARGE_UNIT)
        or model.n > MOST_REFITTED
    ):
        return None
    name = quoted(unit.names[0])
    return formula.followed_by(f" + strata({name})" if model.censored else f" + factor({name})")

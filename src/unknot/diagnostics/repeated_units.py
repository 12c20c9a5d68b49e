"""Ids whose rows have residuals that agree."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from unknot.data.column_names import names_age, names_id
from unknot.data.variables import Array
from unknot.diagnostics.histories import is_one_history
from unknot.diagnostics.ids import FEWEST_NAMED, FEWEST_OTHER, is_id
from unknot.diagnostics.intraclass import (
    NOTABLE,
    SAMPLE,
    Agreement,
    agreement,
    cells_of,
    effective_groups,
    groups_of,
    is_constant_in,
    sample_of,
    scaled,
)
from unknot.diagnostics.panels import MOST_TRIED, is_panel_id
from unknot.diagnostics.row_order import Columns, has_fractions

_NAMED, _ASSIGNED = 5, 12
"""How much more of the alarm a named id may spend, and one within which the exposure is fixed."""
_HINT, _ALIKE = 0.05, 0.5
"""A p-value that is enough in a panel with such an intraclass correlation: one unit can rule it."""
_MOST_UNNAMED = 0.3
"""The share of rows that may lack an id."""
_FEW_UNITS = 30
"""The effects of fewer could pass for a curve in anything that is fixed within them."""
_FIRST = slice(100)


class Unit(NamedTuple):
    names: tuple[str, ...]
    groups: Array
    """Each row's group."""
    agreement: Agreement
    named: bool
    sure: bool
    """If not, only the design speaks for it: it is named as an id, and fixes the exposure."""
    beyond_curve: bool = False
    """Whether the residuals that agree are those left by a curve that the model lacks."""
    may_be_crossed: bool = False
    """Whether the second name may be a factor of its own, and no label within the first."""


def find_unit(columns: Columns, alarm: float, exposure: Sequence[str]) -> Unit | None:
    """The id within which residuals agree most surely, beyond any clusters that the model has."""
    found = _surest(columns, columns.beyond_curve, alarm, exposure)
    if columns.beyond_curve is columns.residuals:
        return found
    if (found := found and found._replace(beyond_curve=True)) and found.sure:
        return found
    raw = _surest(columns, columns.residuals, alarm, exposure)
    return raw if raw and raw.groups.max() < _FEW_UNITS else found


def alike_within(columns: Columns, name: str, alpha: float) -> Agreement | None:
    """Whatever the column holds, if residuals agree within each of several values."""
    sample = sample_of(len(columns.residuals))
    groups = groups_of(columns.values(name, sample))
    if effective_groups(np.bincount(groups)) < FEWEST_NAMED:
        return None
    apart = None if (clusters := _clusters(columns)) is None else clusters[sample]
    found = agreement(scaled(columns.beyond_curve[sample]), groups, apart)
    return found if found.p_value < alpha and found.icc >= NOTABLE else None


def _clusters(columns: Columns) -> Array | None:
    model = columns.model
    return model.clusters.of(model.source.whole)[columns.positions] if model.clusters else None


def _surest(
    columns: Columns, residuals: Array, alarm: float, exposure: Sequence[str]
) -> Unit | None:
    model, residuals = columns.model, scaled(residuals)
    apart = _clusters(columns)
    sample = sample_of(len(residuals))
    exposed = [columns.values(name, sample) for name in exposure if name in columns.variables]
    screened, assigned, crossed = {}, set(), set()
    for name in columns.variables:
        inside = name in model.design.formula.variables
        if inside and (name in model.spec.roles or not names_id(name)):
            continue
        if (
            name in columns.follow_up
            or names_age(name)
            or has_fractions(columns.values(name, _FIRST))
        ):
            continue
        if has_fractions(values := columns.values(name, sample)):
            continue
        groups = groups_of(values)
        if effective_groups(np.bincount(groups)) >= (FEWEST_OTHER if inside else FEWEST_NAMED):
            within = None if apart is None else apart[sample]
            screened[name] = agreement(residuals[sample], groups, within)
            if exposed and all(is_constant_in(each, groups) for each in exposed):
                assigned.add(name)
            elif exposed and names_id(name) and _are_blocks(groups, exposed[0]):
                crossed.add(name)
    hinted = (name for name, found in screened.items() if found.p_value < _HINT)
    keys = {name for name in hinted if is_panel_id(columns, name)}
    named = keys | {name for name in screened if names_id(name) and screened[name].p_value < 1}
    bars = {name: alarm / len(screened) for name in screened}
    bars |= {
        name: alarm * (_ASSIGNED if name in assigned else _NAMED) / len(named) for name in named
    }
    bars |= dict.fromkeys(crossed, _HINT)
    sure = {name for name, found in screened.items() if found.p_value < bars[name]}
    sure |= {name for name in keys if screened[name].icc > _ALIKE}
    times = columns.time_names()

    def merit(name: str) -> tuple[bool, bool, bool, bool, float]:
        return name in sure, name in assigned, name in named, name not in times, screened[name].z

    passed = sorted(sorted(sure | (named & assigned)), key=merit, reverse=True)
    for name in passed[: None if len(residuals) <= SAMPLE else MOST_TRIED]:
        values = columns.values(name)
        if np.isnan(values).mean() > _MOST_UNNAMED:
            continue
        is_date = columns.variables[name].temporal == "date" or name.lower() == "date"
        is_date = is_date and _is_crossed(columns, name, exposure)
        if name not in keys and not is_date and not is_id(columns, name, values, residuals):
            continue
        groups = groups_of(values)
        if is_one_history(columns.model, groups):
            continue
        unit = Unit(
            (name,), groups, agreement(residuals, groups, apart), name in named, name in sure
        )
        coarser = (each for each in passed if each != name and each in named & assigned)
        if not model.clusters and (outer := _enclosing(columns, unit, coarser, residuals)):
            return outer
        return unit if model.clusters else _with_partner(columns, unit, residuals, sample)
    return None


def _enclosing(columns: Columns, unit: Unit, names: Iterable[str], residuals: Array) -> Unit | None:
    """Another id that holds whole units, if different units in one of its groups agree too."""
    for name in names:
        groups = groups_of(columns.values(name))
        holds_units = groups.max() < unit.groups.max() and is_constant_in(groups, unit.groups)
        if holds_units and agreement(residuals, groups, unit.groups).p_value < _HINT:
            return Unit((name,), groups, agreement(residuals, groups), named=True, sure=True)
    return None


def _is_crossed(columns: Columns, name: str, exposure: Sequence[str]) -> bool:
    """Whether the exposure differs among rows with one value, as when two devices share a day."""
    groups = groups_of(columns.values(name))
    return any(
        not is_constant_in(columns.values(each), groups)
        for each in exposure
        if each in columns.variables
    )


def _are_blocks(groups: Array, exposure: Array) -> bool:
    """Whether every group has each of a few treatments equally often, as only a design gives."""
    levels = groups_of(exposure)
    if not 0 < levels.max() < MOST_TRIED:
        return False
    sizes = np.bincount(cells_of(groups, levels))
    return bool(len(sizes) == (groups.max() + 1) * (levels.max() + 1) and np.ptp(sizes) == 0)


def _with_partner(columns: Columns, unit: Unit, residuals: Array, sample: Array) -> Unit:
    """The id with a second column, if its values are used again under each value of that.

    Rows that share only the id are then unrelated, and the pair has attributes that the id lacks.
    """
    ids, residuals_seen = groups_of(unit.groups[sample]), residuals[sample]
    seen = {name: columns.values(name, sample) for name in columns.variables}
    varying = [name for name, values in seen.items() if not is_constant_in(values, ids)]
    times = columns.time_names()
    whole = [name for name in varying if name not in times and np.all(seen[name] % 1 == 0)]
    partners = {name: groups_of(seen[name]) for name in whole}
    ranked = sorted(partners, key=lambda name: (not names_id(name), partners[name].max()))
    for name in ranked[: 2 * MOST_TRIED]:
        cells = cells_of(ids, partners[name])
        if cells.max() < 1.5 * ids.max() or np.bincount(cells).mean() < 1.5:
            continue
        attributes = sum(
            is_constant_in(seen[other], cells) and not is_constant_in(seen[other], partners[name])
            for other in varying
        )
        if attributes < (1 if names_id(name) else 3):
            continue
        inside = agreement(residuals_seen, cells)
        across = agreement(residuals_seen, ids, partners[name])
        if inside.z > 3 and abs(across.icc) < inside.icc / 3 and abs(across.z) < 3:
            index = cells_of(unit.groups, groups_of(columns.values(name)))
            found = agreement(residuals, index)
            return Unit((name, *unit.names), index, found, unit.named, sure=True)
    return unit

"""A censored outcome: its events, median survival, follow-up and Kaplan-Meier curves."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from unknot.analyses.shared.results import columns_of
from unknot.data.variables import Array
from unknot.descriptives.kaplan_meier import (
    Curve,
    FollowUp,
    follow_up,
    kaplan_meier,
    median_follow_up,
)
from unknot.design.factors import Factor
from unknot.formula.survival import Surv
from unknot.formula.syntax import unquoted
from unknot.models.model import Model
from unknot.models.options import FREQUENCY
from unknot.models.spec import Spec
from unknot.output.blocks import Chart, Section
from unknot.output.tables import Column, Columns, Table
from unknot.output.words import counted, exact_percent, listed, plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_CURVES = 6
_MOST_LEVELS = 12
_NOT_REACHED = "not reached"


class Group(NamedTuple):
    """All the rows, with no `variable`, or those at one level of it."""

    variable: str | None
    level: str | None
    rows: FollowUp
    curve: Curve


def survival_groups(model: Model, by: Factor | None = None) -> list[Group]:
    """A factor of many levels gets none."""
    if by and len(by.levels) > _MOST_LEVELS:
        return []
    rows = follow_up(model, by)
    if by is None:
        return [Group(None, None, rows, kaplan_meier(rows))]
    levels = map(rows.of_group, range(len(by.levels)))
    return [
        Group(by.title, name, each, kaplan_meier(each))
        for name, each in zip(by.names, levels, strict=True)
    ]


def _drawn(groups: Sequence[Group]) -> list[Group]:
    """The levels of the first variable that has few enough, or else all the rows together."""
    for variable in dict.fromkeys(each.variable for each in groups if each.variable):
        if 1 < len(own := [each for each in groups if each.variable == variable]) <= _MOST_CURVES:
            return own
    return list(groups[:1])


def _interval(curve: Curve, spec: Spec) -> Array:
    """Greenwood's formula takes the rows for a simple sample."""
    return curve.interval(spec.level) * (np.nan if spec.robust else 1)


def survival_tables(groups: Sequence[Group], spec: Spec) -> dict[str, Columns]:
    def summary(group: Group) -> dict[str, Any]:
        rows, curve = group.rows, group.curve
        low, high = map(curve.median, _interval(curve, spec))
        return {
            "variable": group.variable,
            "level": group.level,
            "n": len(rows.stop),
            "events": int(rows.events.sum()),
            "median": curve.median(),
            "ci_low": low,
            "ci_high": high,
            "follow_up": median_follow_up(rows),
        }

    def steps(group: Group) -> dict[str, Array]:
        curve, (low, high) = group.curve, _interval(group.curve, spec)
        return {
            "time": curve.times,
            "at_risk": curve.at_risk,
            "events": curve.events,
            "censored": curve.censored,
            "survival": curve.survival,
            "std_error": curve.survival * curve.log_errors * (np.nan if spec.robust else 1),
            "ci_low": low,
            "ci_high": high,
        }

    drawn = _drawn(groups)
    curves = list(map(steps, drawn))
    names = {
        "variable": [each.variable for each in drawn for _ in each.curve.times],
        "level": [each.level for each in drawn for _ in each.curve.times],
    }
    stacked = {key: np.concatenate([each[key] for each in curves]) for key in curves[0]}
    return {"survival": columns_of(list(map(summary, groups))), "kaplan_meier": names | stacked}


def censoring_notes(surv: Surv, groups: Sequence[Group]) -> list[str]:
    if groups[0].rows.events.all():
        return []
    name = unquoted(surv.stop)
    return [f"{name} holds censored times too, so its mean and median are not those of survival."]


def survival_section(tables: Mapping[str, Columns], surv: Surv, spec: Spec) -> Section:
    table = tables["survival"]

    def times(key: str) -> list[str]:
        return [_NOT_REACHED if np.isnan(each) else plain(each, 5) for each in table[key]]

    levels = zip(table["variable"], table["level"], strict=True)
    data = {**table, "label": [f"{name}: {level}" if name else "All" for name, level in levels]}
    data |= {key: times(key) for key in ("median", "follow_up")}
    ends = zip(times("ci_low"), times("ci_high"), strict=True)
    data["interval"] = ["–" if low == _NOT_REACHED else f"{low} to {high}" for low, high in ends]
    columns: list[str | Column | None] = [
        "label",
        "n",
        Column("events", format="count"),
        Column("median", "median survival"),
        None if spec.robust else Column("interval", f"{exact_percent(spec.level)} CI"),
        None if surv.start else Column("follow_up", "median follow-up"),
    ]
    note = f"Kaplan-Meier estimates, unadjusted, in the units of {unquoted(surv.stop)}."
    if surv.start:
        note += " Rows are periods at risk, and one person may have several, at different levels."
    else:
        note += " Follow-up is by the reverse Kaplan-Meier method."
    if spec.is_survey:
        note += " Medians are weighted; counts are of rows."
    elif spec.weights and spec.weight_type != FREQUENCY:
        note += " Precision weights are not used here."
    if spec.robust:
        note += " No intervals are given, as they would not be robust ones."
    return Section("survival", "Survival", [Table(data, columns, notes=[note], most=60)])


def survival_chart(groups: Sequence[Group], surv: Surv, spec: Spec) -> Chart:
    drawn = _drawn(groups)
    title = drawn[0].variable or ""

    def draw() -> "Figure":
        from unknot.output.charts.survival import MOST_MARKS, Steps, kaplan_meier

        marked = not surv.start and all(
            np.count_nonzero(each.curve.censored) <= MOST_MARKS for each in drawn
        )
        curves = [
            Steps(
                level or "All",
                curve.times,
                np.array([curve.survival, *_interval(curve, spec)]),
                (curve.censored > 0) & marked,
                rows.at_risk,
            )
            for _, level, rows, curve in drawn
        ]
        note = f"Unadjusted{', but weighted' if spec.is_survey else ''}. "
        if spec.robust:
            note += "No bands are drawn, as they would not be robust ones."
        else:
            note += f"Bands are pointwise {exact_percent(spec.level)} intervals."
        if marked and any(each.censored.any() for each in curves):
            note += " Ticks mark censored rows."
        origin = groups[0].rows.times[0] if surv.start else 0
        return kaplan_meier(curves, title, origin, unquoted(surv.stop), note)

    def median(group: Group) -> str:
        time = group.curve.median()
        level = f" ({title} = {group.level})" if title else ""
        return f"{_NOT_REACHED if np.isnan(time) else plain(time, 5)}{level}"

    events = counted(int(sum(each.rows.events.sum() for each in drawn)), "event")
    description = (
        f"Kaplan-Meier {f'curves by {title}' if title else 'curve'}, with {events}. Median "
        f"survival is {listed(map(median, drawn))}."
    )
    return Chart("Kaplan-Meier curves", description, draw)

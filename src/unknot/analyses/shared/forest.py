"""Forest plots: one model, crude against adjusted, or before against after."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from unknot.data.variables import Array
from unknot.findings.case import Case
from unknot.inference.kinds import infer
from unknot.models.model import Model, Need
from unknot.models.whole_numbers import in_whole_steps
from unknot.output.blocks import Chart
from unknot.output.tables import Columns
from unknot.output.words import capital, counted, listed, plain
from unknot.output.words import effects as written

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_KEYS = ("estimate", "ci_low", "ci_high")
_MOST_LINES = 48
_MOST_SERIES = 6
AT_ZERO = "Under an interaction or a power, an effect is that at zero or the reference level."


class Series(NamedTuple):
    name: str
    model: Model
    table: Columns
    """The `estimate` and any `ci_low` and `ci_high`, for each of the design's columns."""


def change_chart(
    before: Model, after: Model, centred: bool = False, labels: Mapping[str, str] | None = None
) -> dict[str, Chart]:
    """Coefficients are matched by name or, if `centred`, by place. `labels` renames some."""
    if not after.design.outcome:
        return {}
    series = [
        Series("before", before, infer(before).coefficients),
        Series("after", before if centred else after, infer(after).coefficients),
    ]
    remark = "After centring, zero is the mean." * centred
    return forest("Estimates before and after", series, labels=labels, remark=remark)


def crude_and_adjusted(case: Case) -> dict[str, Chart]:
    model, design = case.model, case.design
    if not model.has(Need.ESTIMATES):
        return {}
    adjusted = Series("adjusted", model, case.coefficients)
    if not case.crude or len(design.spans) == 1:
        return forest("Estimates", [adjusted])
    crude = {key: np.full(len(design.columns), np.nan) for key in _KEYS}
    for term, alone in case.crude.items():
        found = alone.coefficients
        for key in _KEYS:
            crude[key][design.spans[term]] = found[key]
    return forest("Crude and adjusted estimates", [Series("crude", model, crude), adjusted])


def forest(
    title: str,
    series: Sequence[Series],
    level: float = 0.95,
    labels: Mapping[str, str] | None = None,
    remark: str = "",
) -> dict[str, Chart]:
    """The chart `forest`, unless there is no finite slope. The last series is the main one."""
    notes = [f"Lines are {plain(100 * level)}% confidence intervals. {remark}".strip()]
    if len(series) > _MOST_SERIES:
        notes.append(f"Of {len(series)} models, the first and the last five are shown.")
        series = [series[0], *series[1 - _MOST_SERIES :]]
    names, units, values = _aligned(series)
    if not np.isfinite(values[..., 0]).any():
        return {}
    names = [(labels or {}).get(name, name) for name in names]
    names = [n if u == 1 else f"{n} (per {plain(u)})" for n, u in zip(names, units, strict=True)]
    model, order = series[-1].model, _by_interest(values)
    shown = np.sort(order[: min(_MOST_LINES // len(series), 30)])
    if len(shown) < len(names):
        which = "that differ most" if len(series) > 1 else "that are largest against their errors"
        notes.append(f"These are the {len(shown)} of {len(names):,} coefficients {which}.")
    if np.isnan(values[:, shown, 0]).any():
        notes.append("A dash: the term is not in that fit, or has no unique estimate.")
    if (units[shown] != 1).any():
        notes.append("Round units near each predictor's SD let the rows share a scale.")
    notes += (caveat := [AT_ZERO] * bool(model.design.hierarchy.higher))
    effects = Case(model).effect(values * units[:, None])

    def draw() -> "Figure":
        from unknot.output.charts.forest import forest

        rows, keys = [names[at] for at in shown], [each.name for each in series]
        log = bool(model.generalized)
        return forest(rows, keys, effects[:, shown], _scale(model), log, " ".join(notes))

    first = effects[:, order[0], 0].tolist()
    figures = (
        f"{text} ({one.name})" if len(series) > 1 else text
        for one, value, text in zip(series, first, written(first), strict=True)
        if not np.isnan(value)
    )
    clear = np.count_nonzero((values[-1, :, 1] > 0) | (values[-1, :, 2] < 0))
    last = f" ({series[-1].name})" * (len(series) > 1)
    description = (
        f"Forest plot of {counted(len(names), 'coefficient')}. The interval leaves out "
        f"{int(bool(model.generalized))} for {clear or 'none'} of them{last}. "
        f"The {Case(model).effect_name} for {names[order[0]]} is {listed(figures)}."
    )
    return {"forest": Chart(title, " ".join([description, *caveat]), draw)}


def _scale(model: Model) -> str:
    if model.generalized:
        return f"{capital(Case(model).effect_name)} (log scale)"
    return f"Difference in {model.design.outcome.title}" if model.design.outcome else "Coefficient"


def _aligned(series: Sequence[Series]) -> tuple[list[str], Array, Array]:
    """The slopes of all the series: their labels, their units, and the values in each series."""
    rows: dict[str, tuple[int, str, float]] = {}
    for model in (each.model for each in series):
        for column, unit in zip(model.design.columns[1:], _units(model)[1:], strict=True):
            rows.setdefault(column.name, (len(rows), column.label, unit))
    values = np.full((len(series), len(rows), 3), np.nan)
    for at, (_, model, table) in enumerate(series):
        places = [rows[column.name][0] for column in model.design.columns[1:]]
        for end, key in enumerate(_KEYS):
            values[at, places, end] = table[key][1:] if key in table else np.nan
    return [row[1] for row in rows.values()], np.array([row[2] for row in rows.values()]), values


def _units(model: Model) -> Array:
    """The power of ten nearest to each column's SD. A level, or a 0/1 column, keeps its 1.

    A product takes the units of its parts, so that it reads with them.
    """
    columns, base = model.design.columns, model.base
    with np.errstate(all="ignore"):
        deviations = base.deviations[:-1] / base.summary.weight**0.5
        means = base.root[0, :-1] / base.root[0, 0]
        powers = np.round(np.log10(deviations))
    plainly = np.isclose(deviations**2, means * (1 - means), 1e-6, 0) | ~base.estimable
    # Without its rows, another library's fit says nothing of the SDs.
    plainly |= (model.borrowed and not model.source.has_rows) | (
        (powers < 0) & in_whole_steps(model)
    )
    powers[plainly | ~np.isfinite(powers) | [not column.powers for column in columns]] = 0
    own = {
        next(iter(column.powers))[0]: power
        for column, power in zip(columns, powers, strict=True)
        if column.degree == len(column.powers) == 1 and not column.cell
    }
    for at, column in enumerate(columns):
        if all(part in own for part, _ in column.powers):
            powers[at] = sum(own[part] * times for part, times in column.powers)
    return 10.0**powers


def _by_interest(values: Array) -> Array:
    """Rows by how far the series differ or, with one series, by size; both against the errors."""
    estimates = values[..., 0]
    with np.errstate(all="ignore"):
        margins = np.fmin.reduce(values[..., 2] - values[..., 1])
        sizes = np.abs(np.nan_to_num(estimates)).max(axis=0) / margins
        moves = np.ptp(np.nan_to_num(estimates), axis=0) / margins
    return np.lexsort([-np.nan_to_num(each, posinf=0) for each in (sizes, moves)])

"""Forest plots: one model, crude against adjusted, or before against after."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from unknot.analyses.shared.by_column import in_equation
from unknot.data.variables import Array
from unknot.design.columns import Column
from unknot.findings.case import Case
from unknot.inference.description import errors_name
from unknot.inference.kinds import infer
from unknot.models.equations import equations
from unknot.models.model import Model, Need
from unknot.models.whole_numbers import in_whole_steps
from unknot.output.blocks import Chart
from unknot.output.tables import Columns
from unknot.output.words import capital, counted, exact_percent, listed, plain
from unknot.output.words import effects as written

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_LINES = 48
_MOST_SERIES = 6
AT_ZERO = (
    "A main effect holds where the variables in its interactions or powers are at zero or their "
    "reference level."
)


class Series(NamedTuple):
    name: str
    model: Model
    table: Columns | None = None
    """If not the model's own: the `estimate` and any interval, for each column in each equation."""


def forest(
    title: str,
    series: Sequence[Series],
    *,
    labels: Mapping[str, str] | None = None,
    remark: str = "",
) -> dict[str, Chart]:
    """The chart `forest`, unless there is no finite slope. The last series is the main one."""
    notes = [remark]
    if len(series) > _MOST_SERIES:
        notes.append(f"Of {len(series)} models, the first and the last five are shown.")
        series = [series[0], *series[1 - _MOST_SERIES :]]
    names, units, values = _aligned(series, labels or {})
    estimates, low, high = np.moveaxis(values, -1, 0)
    if not np.isfinite(estimates).any():
        return {}
    model = series[-1].model
    scale = model.family.scale
    effects = scale(values * units[:, None])
    order = _by_interest(estimates, low, high)
    shown = np.sort(order[: min(_MOST_LINES // len(series), 30)])
    if len(shown) < len(names):
        which = "that differ most" if len(series) > 1 else "that are largest against their errors"
        notes.append(f"These are the {len(shown)} of {len(names):,} coefficients {which}.")
    if np.isnan(estimates[:, shown]).any():
        notes.append("A dash: the term is not in that fit, or has no unique estimate.")
    if any(map(_in_basis, model.design.columns)):
        notes.append("The coefficients of splines and polynomials are left out.")
    if (units[shown] != 1).any():
        notes.append("Round units near each predictor's SD let the rows share a scale.")
    caveats = [AT_ZERO] if model.design.hierarchy.higher else []

    def draw() -> "Figure":
        from unknot.output.charts.forest import forest

        rows = [names[at] for at in shown]
        keys = [each.name for each in series]
        note = " ".join(filter(None, [_lines(series), *notes, *caveats]))
        return forest(rows, keys, effects[:, shown], _axis_title(model), scale.is_ratio, note)

    tags = [f" ({each.name})" if len(series) > 1 else "" for each in series]
    first = effects[:, order[0], 0].tolist()
    figures = zip(first, written(first), tags, strict=True)
    known = listed(text + tag for value, text, tag in figures if not np.isnan(value))
    clear = np.count_nonzero((low[-1] > 0) | (high[-1] < 0))
    verdict = f"The interval leaves out {scale.null} for {clear or 'none'} of them{tags[-1]}."
    description = [
        f"Forest plot of {counted(len(names), 'coefficient')}.",
        "The counts are overdispersed." if Case(model).overdispersed else verdict,
        f"The {scale.name} for {names[order[0]]} is {known}.",
    ]
    return {"forest": Chart(title, " ".join(description + caveats), draw)}


def interval_name(model: Model) -> str:
    """The level and the kind of a model's intervals, to go after "Lines are"."""
    inference = infer(model)
    said = f"{exact_percent(inference.level)} confidence intervals"
    if model.spec.robust:
        return f"{said} ({errors_name(model)})"
    if inference.profile:
        said += f" ({inference.intervals} likelihood)"
    return f"{said}, which overdispersion makes too narrow" if Case(model).overdispersed else said


def _lines(series: Sequence[Series]) -> str:
    kinds: dict[str, list[str]] = {}
    for each in series:
        kinds.setdefault(interval_name(each.model), []).append(each.name)
    if len(kinds) == 1:
        return f"Lines are {next(iter(kinds))}."
    return " ".join(f"For {listed(names)}, lines are {kind}." for kind, names in kinds.items())


def _axis_title(model: Model) -> str:
    if model.family.scale.is_ratio:
        return f"{capital(model.family.scale.name)} (log scale)"
    return f"Difference in {model.design.outcome.title}" if model.design.outcome else "Coefficient"


def _aligned(series: Sequence[Series], labels: Mapping[str, str]) -> tuple[list[str], Array, Array]:
    """The slopes of all the series: their labels, their units, and the values in each series."""
    places: dict[str, int] = {}
    names, units = [], []
    for model in (one for each in series for one in equations(each.model)):
        for column, unit in zip(model.design.columns[1:], _units(model)[1:], strict=True):
            if (key := in_equation(model, column.name)) not in places and not _in_basis(column):
                places[key] = len(places)
                label = in_equation(model, labels.get(column.label, column.label))
                names.append(label if unit == 1 else f"{label} (per {plain(unit)})")
                units.append(unit)
    values = np.full((len(series), len(places), 3), np.nan)
    for at, (_, whole, given) in enumerate(series):
        width = len(whole.design.columns)
        for number, model in enumerate(equations(whole)):
            table, start = (given, number * width) if given else (infer(model).coefficients, 0)
            keys = [in_equation(model, column.name) for column in model.design.columns]
            drawn = [column for column, key in enumerate(keys) if column and key in places]
            rows = [places[keys[column]] for column in drawn]
            for end, key in enumerate(("estimate", "ci_low", "ci_high")):
                if key in table:
                    values[at, rows, end] = np.asarray(table[key])[start : start + width][drawn]
    return names, np.array(units), values


def _in_basis(column: Column) -> bool:
    return any(base.column is not None for base, _ in column.powers)


def _units(model: Model) -> Array:
    """The power of ten nearest to each column's SD. A level, or a 0/1 column, keeps its 1.

    A product takes the units of its parts, so that it reads with them.
    """
    columns, base = model.design.columns, model.base
    if not (model.has(Need.ROWS) or model.has(Need.OUTCOME)):  # Then nothing tells of the SDs.
        return np.ones(len(columns))
    with np.errstate(all="ignore"):
        deviations = base.overall_deviations[:-1] / base.summary.weight**0.5
        means = base.root[0, :-1] / base.root[0, 0]
        powers = np.round(np.log10(deviations))
    binary = np.isclose(deviations**2, means * (1 - means), 1e-6, 0)
    whole = (powers < 0) & in_whole_steps(model)
    levels = [not column.powers for column in columns]
    powers[binary | whole | levels | ~base.estimable | ~np.isfinite(powers)] = 0
    own = {
        next(iter(column.powers))[0]: power
        for column, power in zip(columns, powers, strict=True)
        if column.degree == len(column.powers) == 1 and not column.cell
    }
    for at, column in enumerate(columns):
        if all(part in own for part, _ in column.powers):
            powers[at] = sum(own[part] * times for part, times in column.powers)
    return 10.0**powers


def _by_interest(estimates: Array, low: Array, high: Array) -> Array:
    """Rows by how far the series differ or, with one series, by size; both against the errors."""
    with np.errstate(all="ignore"):
        margins = np.fmin.reduce(high - low)
        sizes = np.abs(np.nan_to_num(estimates)).max(axis=0) / margins
        moves = np.ptp(np.nan_to_num(estimates), axis=0) / margins
    return np.lexsort([-np.nan_to_num(each, posinf=0) for each in (sizes, moves)])

"""Adjusted means and average effects, on the outcome's own scale: tables, a sentence, a section."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from unknot.analyses.effects.text import extrapolation_notes
from unknot.analyses.shared.predictions import outcome_label
from unknot.contrasts.predictors import Predictor, ReferenceGrid
from unknot.contrasts.slopes import Point, point_label
from unknot.contrasts.standardization import (
    Raised,
    Standardized,
    are_probabilities,
    averages_by_weight,
    standardized,
)
from unknot.formula.syntax import names_in
from unknot.inference.kinds import infer
from unknot.models.equations import joint
from unknot.models.model import Model
from unknot.output.blocks import Section
from unknot.output.tables import Column, Columns, Interval, Table
from unknot.output.words import effects, exact_percent, fixed, listed, number, plain

MOST_SETTINGS = 60
"""Each costs a coding of every row."""

_ESTIMATE = "estimate", "ci_low", "ci_high"
_MOST_DECIMALS = 8
_FIGURES = "estimate", "std_error", "ci_low", "ci_high", "p_value"

_Shown = Sequence[str | Column | Interval]
Values = Sequence[float | Raised]
"""What a variable is set to in turn, the reference first."""


def usual_values(of: Predictor, unit: float = 1) -> Values:
    """Every level, both values of a number that has two, or else each row's own and a unit more."""
    return (Raised(0), Raised(unit)) if of.continuous else of.defaults


@dataclass(frozen=True, eq=False)
class Averages:
    """The model must be one that `why_no_means` has nothing against. Give two values or more."""

    grid: ReferenceGrid
    of: Predictor
    values: Values
    points: Sequence[Point] = ({},)
    """Values that other variables are set to as well. By default they stay as observed."""

    @property
    def model(self) -> Model:
        return self.grid.model

    @cached_property
    def _standardized(self) -> Standardized:
        settings = [
            {each.name: at for each, at in point.items()} | {self.of.name: value}
            for point, value in product(self.points, self.values)
        ]
        return standardized(self.grid, settings)

    @cached_property
    def means(self) -> Columns:
        labels = [{"level": self._level(value)} for value in self.values]
        return self._named(labels) | dict(self._standardized.means())

    @cached_property
    def comparisons(self) -> Columns:
        """Each value against the first: the differences and, if the model has ratios, those."""
        size = len(self.values)
        firsts = range(0, size * len(self.points), size)
        pairs = [(first, first + at) for first in firsts for at in range(1, size)]
        found = {"difference": self._standardized.differences(pairs)}
        if self.model.family.scale.is_ratio:
            found["ratio"] = self._standardized.ratios(pairs)
        names = self._named([{"effect": self._effect(value)} for value in self.values[1:]])
        table: dict[str, Any] = {key: each * len(found) for key, each in names.items()}
        table["measure"] = [measure for measure in found for _ in names["effect"]]
        return table | {k: np.concatenate([each[k] for each in found.values()]) for k in _FIGURES}

    def _named(self, labels: Sequence[Mapping[str, str]]) -> dict[str, list[str]]:
        """The columns that tell rows apart, in the order of the standardized tables."""
        outcome = self.model.design.outcome
        names = outcome.categories.names if outcome and outcome.categories else ()
        categories = [{"outcome": name} for name in names] or [{}]
        points = [{"label": point_label(point, point)} if point else {} for point in self.points]
        rows = [{**c, **own, **point} for point, own, c in product(points, labels, categories)]
        return {key: [row[key] for row in rows] for key in rows[0]}

    def _level(self, value: float | Raised) -> str:
        if not isinstance(value, Raised):
            return point_label({self.of: value}, [self.of])
        change = f"raised by {plain(value.by)}" if value.by else "as observed"
        return f"{self.of.title} {change}"

    def _effect(self, value: float | Raised) -> str:
        reference = self.values[0]
        if isinstance(value, Raised) or isinstance(reference, Raised):
            return self._level(value)
        return f"{self.of.title}: {self.of.label(value)} vs {self.of.label(reference)}"

    @property
    def sentence(self) -> str:
        """Of the first comparison or, among categories, the one with the largest difference.

        It is empty if the data give no answer.
        """
        model, means, table = self.model, self.means, self.comparisons
        count = len(set(means.get("outcome", [""])))
        at = int(np.nan_to_num(np.abs(table["estimate"][:count])).argmax())
        if np.isnan(table["estimate"][at]):
            return ""
        scale, percent, points = 1, "", ""
        if are_probabilities(model):
            scale, percent, points = 100, "%", " percentage points"
        rows = [count + at, at]
        difference = [scale * table[key][at] for key in _ESTIMATE]
        figures = _alike([*difference, *(scale * means["estimate"][rows])], bool(percent))
        other, reference = (
            f"{amount}{percent} with {means['level'][row]}"
            for amount, row in zip(figures[3:], rows, strict=True)
        )
        outcome = outcome_label(model, self.grid.labels)
        if "outcome" in means:
            outcome = f"{outcome} = {means['outcome'][at]}, the category that differs most,"
        said = f"a {_measure(model, 'difference')} of {self._amount(at, figures[:3], points)}"
        if "ratio" in table["measure"]:
            at += table["measure"].index("ratio")
            ratio = effects([table[key][at] for key in _ESTIMATE])
            said += f" and a {_measure(model, 'ratio')} of {self._amount(at, ratio)}"
        subject = f"the {_mean_name(model)} of {outcome}"
        return f"Averaged over the rows, {subject} is {other} and {reference}: {said}."

    def _amount(self, row: int, figures: Sequence[str], unit: str = "") -> str:
        estimate, low, high = figures
        if np.isnan(self.comparisons["ci_low"][row]):
            return f"{estimate}{unit}"
        return f"{estimate}{unit} ({exact_percent(self.model.spec.level)} CI {low} to {high})"


def _alike(figures: Sequence[float], are_percentages: bool) -> list[str]:
    """A difference, its interval and the two means, to one precision, so that they subtract.

    The interval's width gets two digits, and nothing is rounded to 0 or to 100%.
    """
    width = figures[2] - figures[1]
    if 0 < width < 1e9:
        ends = (0, 100) if are_percentages else (0,)
        least = max(1 - math.floor(math.log10(width)), int(are_percentages))
        for decimals in range(least, _MOST_DECIMALS + 1):
            if all(each in ends or round(each, decimals) not in ends for each in figures):
                return [fixed(each, decimals) for each in figures]
    return [*effects(figures[:3]), *effects(figures[3:])]


def _measure(model: Model, measure: str) -> str:
    """So that a risk ratio is not taken for the odds ratio above it."""
    if model.family.two_valued:
        return f"risk {measure}"
    return f"probability {measure}" if are_probabilities(model) and measure == "ratio" else measure


def means_section(averages: Averages, explained: bool, notes: Sequence[str] = ()) -> Section:
    model = averages.model
    notes = [*notes, *_method_notes(averages)] if explained else [*notes]
    notes += _warnings(averages)
    columns: _Shown = ["estimate", "std_error", Interval(model.spec.level)]
    shown = _drawn(averages.means, ["level"], columns, notes)
    outcome = outcome_label(model, averages.grid.labels)
    title = f"Adjusted {_mean_name(model)} of {outcome}{_where(averages)}"
    return Section(table_name("means", averages), title, [shown])


def average_section(averages: Averages, sentence: str, notes: Sequence[str]) -> Section:
    table, several = averages.comparisons, len(averages.values) > 2
    interval = Interval(averages.model.spec.level, format="effect")
    columns: _Shown = [Column("estimate", format="effect"), "std_error", interval, "p_value"]
    names = ["effect"] if several else []
    measures = [_measure(averages.model, each) for each in table["measure"]]
    shown = _drawn({**table, "measure": measures}, names, [Column("measure", ""), *columns], notes)
    title = f"Average effect of {averages.of.title if several else table['effect'][0]}"
    blocks = [shown, sentence or None]
    return Section(table_name("average", averages), title + _where(averages), blocks)


def table_name(name: str, averages: Averages) -> str:
    return f"{name}_by" if averages.points[0] else name


def _where(averages: Averages) -> str:
    point = averages.points[0]
    return f", at set values of {listed(each.title for each in point)}" if point else ""


def _drawn(table: Columns, names: list[str], columns: _Shown, notes: Sequence[str]) -> Table:
    """All that names a row is in one column, so that a table that is split repeats it.

    A category's rows, and a comparison's, are shown together.
    """
    keys = [*names, "label"] if "label" in table else names
    size = len(table["estimate"])
    labels = [", ".join(table[key][row] for key in keys) for row in range(size)]
    categories = table.get("outcome", [""] * size)
    order = sorted(
        range(size), key=lambda at: (categories.index(categories[at]), labels.index(labels[at]))
    )
    if "outcome" in table:
        labels = [f"[{name}] {own}".strip() for name, own in zip(categories, labels, strict=True)]
    first = "label" if any(labels) else None
    return Table({**table, "label": labels}, [first, *columns], notes=notes, rows=order)


def _mean_name(model: Model) -> str:
    return "mean" if model.family.normal else model.family.mean_name


def _method_notes(averages: Averages) -> Iterator[str]:
    model, title = averages.model, averages.of.title
    design = model.design
    average = "weighted average" if averages_by_weight(model) else "average"
    yield (
        f"Each is the {average} prediction when every row has {title} as shown, and its own values "
        "of the other predictors (standardization). The errors take those values as given."
    )
    if model.family.two_valued and not model.spec.is_survey:
        yield "Risks do not hold if rows were chosen by outcome, as in a case-control study."
    if averages.of.name in names_in(*design.formula.offsets):
        yield f"The offset changes with {title}."
    elif design.formula.offsets:
        yield "Each row keeps its own offset, so these are amounts for an average row, not rates."
    if infer(joint(model)).profile:
        yield (
            "These intervals are by the delta method, not from the profile likelihood, and can be "
            "too narrow where events are few."
        )
    if model.unpenalized:
        yield "Firth's penalty draws predicted risks towards one half."


def _warnings(averages: Averages) -> Iterator[str]:
    model = averages.model
    if point := averages.points[0]:
        others = listed(each.title for each in point)
        yield f"Every row is given these values of {others}, so these are not subgroup averages."
        taken = {each: sorted({at[each] for at in averages.points}) for each in point}
        yield from extrapolation_notes(taken)
    elif chosen := [each for each in averages.values if not isinstance(each, Raised)]:
        yield from extrapolation_notes({averages.of: chosen})
    estimates = averages.means["estimate"]
    if model.family.working_likelihood and (estimates > 1).any():
        yield f"A risk of {number(np.nanmax(estimates))} is impossible, so the model cannot hold."
    if np.isnan(estimates).any():
        yield "A dash: in some rows a term is then undefined, or has no finite, unique estimate."

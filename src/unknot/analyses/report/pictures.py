"""Pictures of what Table 2 holds: its lines as a forest plot, and its curves."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from unknot.analyses.effects import curve
from unknot.analyses.report.estimates import Comparison, Effects, Entry, Figure
from unknot.analyses.report.naming import categories, measure
from unknot.analyses.report.table_two import TableTwo
from unknot.analyses.shared.forest import interval_name
from unknot.contrasts.slopes import Question
from unknot.output.blocks import Chart
from unknot.output.words import capital, counted

if TYPE_CHECKING:
    from matplotlib import figure

_MOST_LINES = 20
_MOST_CURVES = 6
_NO_FIGURE = Figure(np.nan, np.nan, np.nan, np.nan)


def compared(entry: Entry, comparison: Comparison) -> str:
    """A line of the table, named so that it can stand alone."""
    name = entry.label
    if comparison.level:
        name += f": {comparison.level}" + (f" vs {entry.reference}" if entry.reference else "")
    return f"{name}, at {comparison.at}" if comparison.at else name


def main_chart(two: TableTwo) -> Chart | None:
    """The curve of the exposure, or of the only predictor, and else the forest plot."""
    main = _main_curve(two)
    return (main and curve_chart(two, main)) or forest_chart(two)


def other_charts(two: TableTwo, has_main: bool) -> list[Chart | None]:
    """The curves that the body of the report does not show."""
    main = _main_curve(two) if has_main else None
    curves = [each for each in two.entries if each.curved and each is not main]
    return [curve_chart(two, each) for each in curves[:_MOST_CURVES]]


def _main_curve(two: TableTwo) -> Entry | None:
    asked = two.asked or two.entries
    return asked[0] if len(asked) == 1 and asked[0].curved else None


def forest_chart(two: TableTwo) -> Chart | None:
    model, scale = two.effects.model, two.effects.model.family.scale
    lines = [
        (entry, each, at, category)
        for entry in two.entries
        for at, category in enumerate(categories(model))
        for each in entry.comparisons
        if np.isfinite(each.adjusted[at].estimate)
    ]
    if not (shown := lines[:_MOST_LINES]):
        return None
    labels = [compared(entry, each) + (f" [{c}]" if c else "") for entry, each, _, c in shown]
    series = {"Adjusted": [each.adjusted[at] for _, each, at, _ in shown]}
    if two.effects.has_crude:
        crude = [each.crude[at] if each.crude else _NO_FIGURE for _, each, at, _ in shown]
        series = {"Crude": crude} | series
    note = f"Lines are {interval_name(model)}."
    if len(shown) < len(lines):
        note += f" These are the first {len(shown)} of the {len(lines):,} effects in {two.name}."

    def draw() -> "figure.Figure":
        from unknot.output.charts.forest import forest

        values = scale(np.array([*series.values()])[..., :3])
        texts = [
            [
                "" if each is _NO_FIGURE else two.cell(line[0], each)
                for line, each in zip(shown, own, strict=True)
            ]
            for own in series.values()
        ]
        return forest(labels, [*series], values, _axis(two.effects), scale.is_ratio, note, texts)

    entry, first, at, _ = shown[0]
    description = (
        f"Forest plot of {counted(len(shown), 'effect')} of {two.name}. The {measure(model)} for "
        f"{labels[0]} is {two.cell(entry, first.adjusted[at])}."
    )
    return Chart(two.caption(), description, draw)


def curve_chart(two: TableTwo, entry: Entry) -> Chart | None:
    """Against the table's own reference value, at its values of any other variable."""
    found = entry.contrasts
    assert found
    varied = {
        of: tuple(dict.fromkeys(point[of] for point in found.points)) for of in found.points[0]
    }
    question = Question(found.effects, varied, {}, [each.name for each in varied])
    chart = curve.curve_chart(two.effects.written, question).get("curve")
    what = capital(measure(two.effects.model))
    title = f"{what} by {entry.name}, against {entry.valued(entry.reference)}"
    return chart and replace(chart, title=title)


def _axis(effects: Effects) -> str:
    log = " (log scale)" if effects.model.family.scale.is_ratio else ""
    return capital(measure(effects.model)) + log

"""The contrast between two values of a number, and the curve that it lies on."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from unknot.analyses.effects.pictures import band_name
from unknot.analyses.effects.text import (
    effect_drawn,
    effect_outcome,
    extrapolation_notes,
    usual_pair_note,
)
from unknot.analyses.shared.by_column import in_equation
from unknot.analyses.shared.predictions import compared_label
from unknot.contrasts.bands import band
from unknot.contrasts.slopes import Question, point_label
from unknot.data.variables import Array
from unknot.findings.case import Case
from unknot.formula.syntax import names_in
from unknot.inference.kinds import infer
from unknot.models.equations import equations
from unknot.models.model import Model, Need
from unknot.output.blocks import Chart, Section, pointer
from unknot.output.tables import Columns
from unknot.output.words import capital, effects, percent

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_PANELS = 6
_POINTS = 120


def contrast_section(model: Model, contrast: Question, table: Columns, chosen: bool) -> Section:
    """`contrast` is made by `Question.between`, from values that the user has `chosen` or not."""
    shown = effect_drawn(model, contrast, table, with_effect=True)
    shown = replace(shown, notes=[*_notes(model, contrast, chosen), *shown.notes])
    hint = None if chosen else pointer("To compare other values, use between.")
    title = f"Effect of {contrast.of.title} between two values, on {effect_outcome(contrast.grid)}"
    return Section("contrast", title, [shown, hint])


def _notes(model: Model, contrast: Question, chosen: bool) -> Iterator[str]:
    of = contrast.of
    if not chosen:
        yield f"{usual_pair_note(of)} The curve may bend between them, or beyond."
    if contrast.held:
        yield f"Held fixed: {point_label(contrast.held, contrast.held)}."
    if of.name in names_in(*model.design.formula.offsets):
        yield "The contrast leaves out the offset."
    yield from extrapolation_notes({of: contrast.compared})


def _along(contrast: Question) -> Array:
    """From the 1st to the 99th percentile, as a band flares where rows are few and hides the rest.

    It reaches every value compared, and passes through the reference.
    """
    of = contrast.of
    ends = [*np.quantile(of.observed, [0.01, 0.99], method="nearest"), *contrast.compared]
    return np.union1d(np.linspace(min(ends), max(ends), _POINTS), contrast.compared)


def curve_chart(case: Case, contrast: Question) -> dict[str, Chart]:
    """Each value of the variable against the contrast's reference, at each point of the others."""
    model, of, grid = case.model, contrast.of, contrast.grid
    outcome = compared_label(model, grid.labels)
    scale, reference = model.family.scale, contrast.compared[0]
    x = _along(contrast)
    what = scale.name if scale.is_ratio else f"difference in {outcome}"
    cases = list(product(contrast.points(), equations(model)))
    curves = {}
    for point, equation in cases[:_MOST_PANELS]:
        settings = {each.name: np.array([at]) for each, at in point.items()}
        rows = grid.rows({of.name: x} | settings)
        rows -= grid.rows({of.name: np.array([reference])} | settings)
        label = ", ".join(filter(None, [capital(what), point_label(point, contrast.varied)]))
        curves[in_equation(equation, label)] = scale(band(infer(equation), rows))
    curves = {label: each for label, each in curves.items() if np.isfinite(each[0]).any()}
    if not curves:
        return {}
    against = f"against {of.title} = {of.label(reference)}"
    notes = [
        f"Each value is {against}. The band is the {band_name(model)}, and grey bars show "
        "where the rows are."
    ]
    if beyond := int(((of.observed < x[0]) | (of.observed > x[-1])).sum()):
        notes.append(
            f"The tails, with {percent(beyond / len(of.observed))} of the rows, are not drawn."
        )
    if case.overdispersed:
        notes.append("The band ignores overdispersion, so is too narrow.")
    if not model.has(Need.ONE_EQUATION):
        notes.append(f"Each ratio is for the odds of {outcome}.")
    if contrast.held:
        notes.append(f"Held fixed: {point_label(contrast.held, contrast.held)}.")
    if len(cases) > _MOST_PANELS:
        notes.append(f"These are the first {_MOST_PANELS} of {len(cases):,} curves.")

    def draw() -> "Figure":
        from unknot.output.charts.curves import Band, johnson_neyman
        from unknot.output.charts.scatter import AxisData

        bands = [Band(*each) for each in curves.items()]
        bars = np.histogram(of.observed, 40, (x[0], x[-1]))
        return johnson_neyman(AxisData(of.title, x), bands, bars, scale.is_ratio, " ".join(notes))

    changes = (
        "{}: from {} to {}".format(label, *effects(each[0, [0, -1]].tolist()))
        for label, each in curves.items()
    )
    span = f"As {of.title} goes from {of.label(x[0])} to {of.label(x[-1])}"
    title = f"The effect of {of.title} on {outcome}, {against}"
    return {"curve": Chart(title, f"{span}, {against}. {'; '.join(changes)}.", draw)}

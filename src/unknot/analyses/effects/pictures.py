"""Pictures of adjusted means, and of an effect that changes with another variable."""

from collections.abc import Sequence
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from unknot.analyses.effects.averages import Averages
from unknot.analyses.shared.by_column import in_equation
from unknot.analyses.shared.predictions import compared_label, outcome_label
from unknot.contrasts.adjusted_means import adjusted_means
from unknot.contrasts.bands import band
from unknot.contrasts.johnson_neyman import Region, regions
from unknot.contrasts.predictors import Predictor, ReferenceGrid, stratifies
from unknot.contrasts.slopes import Point, Question, point_label, question_about
from unknot.contrasts.standardization import Raised, why_no_means
from unknot.data.variables import Array
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.inference.kinds import infer
from unknot.inference.wald import Inference
from unknot.models.equations import equations
from unknot.models.model import Model, Need
from unknot.output.blocks import Chart
from unknot.output.words import capital, effects, exact_percent, listed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_LINES = 6
_MOST_LEVELS = 12
_MOST_PANELS = 4
_MOST_CATEGORIES = 9


def effect_charts(case: Case, question: Question | None) -> dict[str, Chart]:
    """With no question, those of the interaction that has the smallest p-value."""
    if not (question := question or _default_question(case)):
        return {}
    return _interaction(case, question) | _johnson_neyman(case, question)


def _default_question(case: Case) -> Question | None:
    design = case.design
    terms = [
        at
        for at, term in enumerate(design.formula.terms)
        if len(term.parts) > 1 and len(design.term_variables[at]) > 1
    ]
    if not (terms and case.model.has(Need.FORMULA, Need.VALUES)):
        return None
    p_values = [infer(case.judged).quick_test([at]).p_value for at in terms]
    names = design.variables_of([terms[np.nan_to_num(p_values, nan=2).argmin()]])
    grid = ReferenceGrid.of(case.model)
    try:
        found = map(grid.predictor, names)
        of, *by = sorted(found, key=lambda each: (stratifies(design, each), each.continuous))
        return question_about(case.model, of.name, [each.name for each in by[:2]], {})
    except InputError:  # It has too many levels, or only one.
        return None


def band_name(model: Model) -> str:
    kind = "profile-likelihood" if infer(model).profile else "confidence"
    return f"{exact_percent(model.spec.level)} {kind} interval"


def _at(subject: str, label: str) -> str:
    return f"{subject} at {label}" if label else subject


def _interaction(case: Case, question: Question) -> dict[str, Chart]:
    """A number goes along the bottom if there is one, and each setting of the rest is a line."""
    model = case.model
    of = question.of
    x = of if of.continuous else question.continuous_moderator or of
    if stratifies(model.design, x):  # Hazards have no ratio from one stratum to the next.
        return {}
    points: Sequence[Point] = question.points(x)
    named = question.varied_but(x)
    if x is not of:
        points = [{**point, of: value} for point in points for value in of.defaults]
        named = list(dict.fromkeys([of, *named]))
    shown = points[:_MOST_LINES]
    labels = [point_label(point, named) for point in shown]
    values = np.linspace(*x.range, 80) if x.continuous else np.array(x.defaults)
    curves, held = adjusted_means(question.grid, x, values, shown)
    if not np.isfinite(curves[:, :, 0]).any():
        return {}
    mean, outcome = capital(model.family.mean_name), outcome_label(model, question.grid.labels)
    categories = _categories(model, outcome)
    quantity = f"{mean} of each category of {outcome}" if categories else f"{mean} of {outcome}"
    panels = dict(zip(categories[:_MOST_CATEGORIES] or [outcome], curves, strict=False))
    notes = [f"{'Bands' if x.continuous else 'Bars'} are {band_name(model)}s."]
    if case.overdispersed:
        notes.append("They ignore overdispersion, so are too narrow.")
    if model.family.working_likelihood and (curves[:, :, 0] > 1).any():
        notes.append("Where a risk is above 1, the model cannot hold.")
    if model.censored:
        notes.append(_relative_note(model, {**shown[0], x: x.typical}, [x, *named]))
    held = {**held, **question.held}
    if fixed := [each for each in held if each not in (x, *named)]:
        notes.append(f"Held fixed: {point_label(held, fixed)}.")
    notes.append("Any other predictor is at its mean.")
    if not (model.family.normal or why_no_means(model)):
        notes.append("So these are not averages over the rows.")
    if model.design.formula.offsets:
        notes.append("The offset is 0.")
    if len(shown) < len(points):
        notes.append(f"These are the first {len(shown)} of {len(points):,} lines.")
    if len(panels) < len(categories):
        notes.append(f"These are the first {len(panels)} of {len(categories):,} categories.")

    def draw() -> "Figure":
        from unknot.output.charts.curves import Band, interaction
        from unknot.output.charts.scatter import AxisData

        axis = AxisData(x.title, values)
        if not x.continuous:
            axis = AxisData(x.title, np.arange(len(values)), list(map(x.label, values)))
        bands = {name: list(map(Band, labels, lines)) for name, lines in panels.items()}
        label = mean if categories else quantity
        return interaction(axis, bands, label, " ".join(notes), log=model.censored)

    def described(name: str) -> str:
        changes = (
            _at("from {} to {}".format(*effects(line[0, [0, -1]].tolist())), label)
            for label, line in zip(labels, panels[name], strict=True)
        )
        return (
            f"{mean} of {name} as {x.title} goes from {x.label(values[0])} to "
            f"{x.label(values[-1])}: {'; '.join(changes)}."
        )

    description = " ".join(map(described, panels))
    title = f"{quantity} by {listed(each.title for each in (x, *named))}"
    return {"interaction": Chart(title, description, draw)}


def means_chart(case: Case, averages: Averages) -> dict[str, Chart]:
    """The table of adjusted means, where it is of a few levels."""
    model, of, table = case.model, averages.of, averages.means
    mean, outcome = model.family.mean_name, outcome_label(model, averages.grid.labels)
    names = _categories(model, outcome) or [outcome]
    shape = len(averages.points), len(averages.values), len(names)
    too_many = any(np.greater(shape, (_MOST_LINES, _MOST_LEVELS, _MOST_CATEGORIES)))
    if too_many or not np.isfinite(table["estimate"]).any():
        return {}
    figures = [table[key].reshape(shape) for key in ("estimate", "ci_low", "ci_high")]
    curves = np.transpose(figures, (3, 1, 0, 2))
    labels = [point_label(point, point) for point in averages.points]
    title = f"Adjusted {mean} of {outcome}"
    level = exact_percent(model.spec.level)
    note = f"Each is the average prediction over the rows. Bars are {level} confidence intervals."
    if case.overdispersed:
        note += " They ignore overdispersion, so are too narrow."

    def draw() -> "Figure":
        from unknot.output.charts.curves import Band, interaction
        from unknot.output.charts.scatter import AxisData

        levels = [of.label(each) for each in averages.values if not isinstance(each, Raised)]
        axis = AxisData(of.title, np.arange(len(levels)), levels)
        bands = {n: list(map(Band, labels, c)) for n, c in zip(names, curves, strict=True)}
        return interaction(axis, bands, f"Adjusted {mean}" if len(names) > 1 else title, note)

    least, most = effects([np.nanmin(table["estimate"]), np.nanmax(table["estimate"])])
    title_by = f"{title} by {of.title}"
    return {"means": Chart(title_by, f"{title_by}: from {least} to {most}.", draw)}


def _categories(model: Model, title: str) -> list[str]:
    outcome = model.design.outcome
    names = outcome.categories.names if outcome and outcome.categories else ()
    return [f"{title} = {name}" for name in names]


def _relative_note(model: Model, reference: Point, shown: Sequence[Predictor]) -> str:
    label = point_label(reference, (each for each in shown if not stratifies(model.design, each)))
    within = ", in the same stratum" if model.design.formula.strata else ""
    return f"Each hazard is relative to that at {label}{within}."


class _Panel(NamedTuple):
    label: str
    inference: Inference
    rows: Array
    """The effect's weights on the working coefficients, at each value along the bottom."""
    clear: list[Region]
    """Where the effect has a sign, within the moderator's range."""


def _johnson_neyman(case: Case, question: Question) -> dict[str, Chart]:
    if not (along := question.continuous_moderator):
        return {}
    scale = case.model.family.scale
    x = np.linspace(*along.range, 120)
    kind = f"{capital(scale.name)} for" if scale.is_ratio else "Effect of"
    cases = list(product(question.cases(along), equations(case.judged)))
    panels = []
    most = _MOST_PANELS if case.model.has(Need.ONE_EQUATION) else _MOST_CATEGORIES
    for (effect, point), equation in cases[:most]:
        inference = infer(equation)
        if found := regions(inference, effect, along, point):
            label = _at(f"{kind} {effect.label}", point_label(point, question.varied_but(along)))
            label = in_equation(equation, label)
            rows = effect.rows_along(along, point, x)
            panels.append(_Panel(label, inference, rows, _clear(found, along)))
    if not panels:
        return {}
    source = f" of the {case.judged.family.title} model" if case.overdispersed else ""
    note = (
        f"The band is the {band_name(case.judged)}{source}. Where it leaves out {scale.null}, "
        "the background is shaded; such bounds move with the sample's size, and are not "
        "thresholds. Grey bars show where the rows are."
    )
    if not case.model.has(Need.ONE_EQUATION):
        note += (
            f" Each ratio is for the odds of {compared_label(case.model, question.grid.labels)}."
        )
    if len(panels) < len(cases):
        note += f" These are {len(panels)} of {len(cases):,} effects."

    def draw() -> "Figure":
        from unknot.output.charts.curves import Band, johnson_neyman
        from unknot.output.charts.scatter import AxisData

        bands = [
            Band(label, scale(band(inference, rows)), [(each.low, each.high) for each in clear])
            for label, inference, rows, clear in panels
        ]
        bars = np.histogram(along.observed, 40)
        return johnson_neyman(AxisData(along.title, x), bands, bars, scale.is_ratio, note)

    ways = {"positive": "above 1", "negative": "below 1"} if scale.is_ratio else {}
    description = f"Johnson-Neyman plot along {along.title}."
    for panel in panels:
        stretches = (
            f"{ways.get(way, way)} from {along.label(low)} to {along.label(high)}"
            for low, high, way, _ in panel.clear
        )
        description += f" {panel.label} is {listed(stretches) or 'uncertain throughout'}."
    title = f"The effect of {question.of.title} along {along.title}"
    return {"johnson_neyman": Chart(title, description, draw)}


def _clear(found: Sequence[Region], along: Predictor) -> list[Region]:
    low, high = along.range
    return [
        each._replace(low=max(each.low, low), high=min(each.high, high))
        for each in found
        if each.direction != "uncertain" and each.low < high and each.high > low
    ]

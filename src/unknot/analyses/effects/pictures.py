"""Pictures of an effect that changes with another variable."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from unknot.analyses.effects.text import moderator_of, place_of
from unknot.contrasts.adjusted_means import expected
from unknot.contrasts.combinations import estimate_rows
from unknot.contrasts.johnson_neyman import regions
from unknot.contrasts.predictors import Predictor, Setter
from unknot.contrasts.slopes import Point, Question, pose
from unknot.data.variables import Array
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.inference.kinds import infer
from unknot.models.model import Model
from unknot.output.blocks import Chart
from unknot.output.words import capital, effects, listed, plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_LINES = 6
_MOST_PANELS = 4
_KEYS = ("estimate", "ci_low", "ci_high")


def effect_charts(model: Model, question: Question | None, level: float) -> dict[str, Chart]:
    """With no question, that of the model's clearest interaction."""
    if not (question := question or _clearest(model)):
        return {}
    charts = {
        "interaction": _interaction(model, question, level),
        "johnson_neyman": _johnson_neyman(model, question, level),
    }
    return {name: chart for name, chart in charts.items() if chart}


def _clearest(model: Model) -> Question | None:
    design = model.design
    terms = [at for at in range(len(design.spans)) if len(design.variables_of([at])) > 1]
    terms = [at for at in terms if len(design.formula.terms[at].parts) > 1]
    if model.origin or not model.source.has_rows or not terms:
        return None
    term = terms[int(np.nan_to_num(infer(model).term_p_values()[terms], nan=2).argmin())]
    setter = Setter.of(model)
    of, *by = sorted(
        design.variables_of([term]), key=lambda name: setter.predictor(name).continuous
    )
    try:
        return pose(model, of, by[:2], {})
    except InputError:  # It has too many levels, or only one.
        return None


def _range(predictor: Predictor, count: int) -> Array:
    if predictor.continuous:
        return np.linspace(predictor.seen.min(), predictor.seen.max(), count)
    return np.array(predictor.usual)


def _interaction(model: Model, question: Question, level: float) -> Chart | None:
    """A number goes along the bottom if there is one, and each setting of the rest is a line."""
    of = question.of
    x = of if of.continuous else moderator_of(question) or of
    points: Sequence[Point] = question.points(x)
    named = [each for each in question.varied if each is not x]
    if x is not of:
        points = [{**point, of: value} for point in points for value in of.usual]
        named = list(dict.fromkeys([of, *named]))
    shown, values = points[:_MOST_LINES], _range(x, 80)
    labels = [place_of(point, named) for point in shown]
    setter, outcome = question.effects[0].setter, Case(model).outcome
    scale = {"logistic": "Probability of", "poisson": "Expected count of"}.get(
        model.family.name or ""
    )
    if model.design.outcome and model.design.outcome.event is not None and scale:
        outcome += f" = {model.design.outcome.event}"
    scale = f"{scale or 'Expected'} {outcome}"
    lines, resting = expected(setter, x, values, shown, level)
    if not np.isfinite(lines[:, 0]).any():
        return None

    def draw() -> "Figure":
        from unknot.output.charts.clouds import Variable
        from unknot.output.charts.curves import Band, interaction

        held = {
            each: at for each, at in {**resting, **question.held}.items() if each not in (x, *named)
        }
        note = (
            f"{'Bands' if x.continuous else 'Bars'} are {plain(100 * level)}% confidence intervals."
        )
        note += f" Held fixed: {place_of(held, list(held))}." * bool(held)
        note += " Any other predictor is at its mean."
        note += " The offset is 0." * bool(model.design.formula.offsets)
        note += f" These are the first {len(shown)} of {len(points):,} lines." * (
            len(shown) < len(points)
        )
        axis = Variable(x.title, values)
        if not x.continuous:
            axis = Variable(x.title, np.arange(len(values)), [x.said(each) for each in values])
        return interaction(axis, list(map(Band, labels, lines)), scale, note)

    changes = (
        "from {} to {}".format(*effects(line[0, [0, -1]].tolist())) + f" at {label}" * bool(label)
        for label, line in zip(labels, lines, strict=True)
    )
    description = (
        f"{scale} as {x.title} goes from {x.said(values[0])} to {x.said(values[-1])}: "
        f"{'; '.join(changes)}."
    )
    title = f"{scale} by {listed(each.title for each in (x, *named))}"
    return Chart(title, description, draw)


def _johnson_neyman(model: Model, question: Question, level: float) -> Chart | None:
    if not (along := moderator_of(question)):
        return None
    cases = [(effect, point) for effect in question.effects for point in question.points(along)]
    found = [(*case, regions(case[0], along, case[1], level)) for case in cases[:_MOST_PANELS]]
    if not (found := [each for each in found if each[2]]):
        return None
    x, others = _range(along, 120), [each for each in question.varied if each is not along]
    kind = capital(Case(model).effect_name) + " for" if model.generalized else "Effect of"
    labels = [
        f"{kind} {effect.label}" + f" at {place_of(point, others)}" * bool(others)
        for effect, point, _ in found
    ]
    spans = [
        [
            (max(each.low, x[0]), min(each.high, x[-1]), each.direction)
            for each in its
            if each.direction != "uncertain" and each.low < x[-1] and each.high > x[0]
        ]
        for *_, its in found
    ]

    def draw() -> "Figure":
        from unknot.output.charts.clouds import Variable
        from unknot.output.charts.curves import Band, johnson_neyman

        bands = []
        for (effect, point, _), label, clear in zip(found, labels, spans, strict=True):
            table = estimate_rows(
                model, effect.rows([{**point, along: value} for value in x]), level
            )
            values = Case(model).effect(np.array([table[key] for key in _KEYS]))
            bands.append(Band(label, values, [span[:2] for span in clear]))
        note = (
            f"The band is the {plain(100 * level)}% confidence interval. Where it leaves out "
            f"{int(bool(model.generalized))}, the background is shaded; such bounds move with the "
            "sample's size, and are not thresholds. Grey bars show where the rows are."
        )
        note += f" These are {len(found)} of {len(cases):,} effects." * (len(found) < len(cases))
        bars, log = np.histogram(along.seen, 40), bool(model.generalized)
        return johnson_neyman(Variable(along.title, x), bands, bars, log, note)

    ways = {"positive": "above 1", "negative": "below 1"} if model.generalized else {}
    said = (
        f"{label} is "
        + (
            listed(
                f"{ways.get(way, way)} from {along.said(a)} to {along.said(b)}"
                for a, b, way in clear
            )
            or "uncertain throughout"
        )
        for label, clear in zip(labels, spans, strict=True)
    )
    description = f"Johnson-Neyman plot along {along.title}. {'. '.join(said)}."
    return Chart(f"The effect of {question.of.title} along {along.title}", description, draw)

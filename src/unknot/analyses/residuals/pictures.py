"""Pictures of the residuals and of influence."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING

import numpy as np

from unknot.analyses.residuals.calibration import calibration_charts
from unknot.analyses.residuals.proportionality import MOST_PANELS, proportionality_chart
from unknot.analyses.shared.by_column import in_equation
from unknot.data.variables import Array
from unknot.diagnostics.influence import dfbetas, most_influential
from unknot.diagnostics.outcome_shape import has_single_events
from unknot.diagnostics.plot_data import added_variables, values_of, variable_in
from unknot.diagnostics.plot_summaries import group_means, normal_quantiles
from unknot.diagnostics.review import Review
from unknot.inference.kinds import infer
from unknot.models.equations import equations
from unknot.models.families.family import Check
from unknot.models.model import Model, Need
from unknot.models.residuals import has_residuals
from unknot.output.blocks import Chart
from unknot.output.words import counted, fixed, listed, number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from unknot.output.charts.scatter import AxisData

Rows = Mapping[str, Array]


def row_charts(model: Model, rows: Rows, reviewed: Review) -> dict[str, Chart]:
    if not has_residuals(model):
        return {}
    charts = _of_means(model, rows) if model.has(Need.MEAN) else _of_joint_likelihood(model, rows)
    charts |= calibration_charts(model, reviewed)
    return {name: chart for name, chart in charts.items() if chart}


def _of_means(model: Model, rows: Rows) -> dict[str, Chart | None]:
    return {
        "fitted": _fitted(model, rows),
        "predictors": _predictors(model, rows),
        "distribution": None if model.family.two_valued else _distribution(model, rows),
        "influence": _influence(model, rows),
        "added_variable": _added(model),
    }


def _of_joint_likelihood(model: Model, rows: Rows) -> dict[str, Chart | None]:
    charts = {"proportionality": proportionality_chart(model)}
    if model.has(Need.ONE_EQUATION):
        charts |= {"fitted": _linear_predictor(model, rows), "predictors": _predictors(model, rows)}
    return charts | {"influence": _dfbetas(model, rows)}


def _residual(model: Model) -> tuple[str, str]:
    """The name and the key of the residuals whose mean should be 0 at any value of a predictor."""
    if model.censored:
        return "Martingale residual", "martingale"
    if not model.has(Need.MEAN):
        return "Probability-scale residual", "residual"
    if not model.family.normal:
        return "Pearson residual", "pearson"
    return "Weighted residual" if model.design.formula.weights else "Residual", "pearson"


def _kind(model: Model) -> str:
    return _residual(model)[0]


def _against(model: Model, rows: Rows, axes: Sequence["AxisData"], remark: str = "") -> "Figure":
    """The residuals against each of some variables, with their means in groups."""
    from unknot.output.charts.scatter import AxisData, Scatter, scatterplots

    name, key = _residual(model)
    y = AxisData(name, rows[key])
    if "weight" in rows:
        y = AxisData(f"Weighted {name.lower()}", rows[key] * rows["weight"] / rows["weight"].mean())
    binary = has_single_events(model)
    # A group with no event has almost no variance of its own, so the model's is used.
    variance, bars = 1.0 if binary else None, ", ±2 standard errors"
    if not model.spec.independent_rows or (binary and model.spec.robust):
        variance, bars = np.nan, ", with no error bars, as they would not be robust ones"
    panels = [
        Scatter(x, y, group_means(x.values, y.values, bool(x.levels), variance)) for x in axes
    ]
    note = f"Rings are the means of groups of rows{bars}; they should stay near 0.{remark}"
    is_category = binary or model.checks(Check.PROPORTIONAL_ODDS)  # Its rows only make stripes.
    return scatterplots(panels, note, rows=not is_category)


def _fitted(model: Model, rows: Rows) -> Chart:
    x, y = rows["fitted"], rows["pearson"]
    binary = has_single_events(model)

    def draw() -> "Figure":
        from unknot.output.charts.scatter import AxisData

        title = f"Fitted {model.family.mean_name}" if model.family.two_valued else "Fitted value"
        return _against(model, rows, [AxisData(title, x)])

    description = (
        f"{_kind(model)}s of {counted(model.n, 'row')}{', averaged in groups,' if binary else ''} "
        f"against fitted values from {number(x.min())} to {number(x.max())}. Single residuals run "
        f"from {number(y.min())} to {number(y.max())}."
    )
    return Chart("Residuals against fitted values", description, draw)


def _linear_predictor(model: Model, rows: Rows) -> Chart:
    name, key = ("Deviance residual", "deviance") if model.censored else _residual(model)

    def draw() -> "Figure":
        from unknot.output.charts.scatter import AxisData, Scatter, scatterplots

        x = AxisData("Linear predictor, about its mean", rows["linear_predictor"])
        if not model.censored:
            remark = " A residual is the chance of a lower category, less that of a higher one."
            return _against(model, rows, [x], remark)
        note = (
            "A row far above 0 had the event much sooner than expected, and one far below lasted "
            "much longer. Censored rows are all below 0, so the points need not centre on it."
        )
        return scatterplots([Scatter(x, AxisData(name, rows[key]))], note)

    description = (
        f"{name}s of {counted(model.n, 'row')} against the linear predictor. Single ones run from "
        f"{number(rows[key].min())} to {number(rows[key].max())}."
    )
    return Chart("Residuals against the linear predictor", description, draw)


def _strongest(model: Model) -> Array:
    """The slopes that have an estimate, by the size of their test statistics."""
    slopes = np.flatnonzero(model.estimated[1:]) + 1
    sizes = np.abs(infer(model).coefficients["statistic"][slopes])
    return slopes[np.argsort(-sizes, kind="stable")]


def _some(shown: int, total: int, noun: str) -> str:
    remark = f" These are the {shown} of {total:,} {noun} with the strongest effects."
    return remark if shown < total else ""


def _predictors(model: Model, rows: Rows) -> Chart | None:
    design = model.design
    every = list(dict.fromkeys(map(variable_in, design.formula.parts)))
    terms = (design.formula.terms[design.columns[at].term] for at in _strongest(model))
    ranked = dict.fromkeys([*(variable_in(part) for term in terms for part in term.parts), *every])
    if not (nodes := sorted(list(ranked)[:MOST_PANELS], key=every.index)):
        return None

    def draw() -> "Figure":
        from unknot.output.charts.scatter import AxisData

        levels = {node: factor.names for node, factor in design.factors.items()}
        axes = [
            AxisData(design.label(node), values, levels.get(node, ()))
            for node, values in zip(nodes, values_of(model, nodes), strict=True)
        ]
        return _against(model, rows, axes, _some(len(nodes), len(every), "predictors"))

    names = listed(map(design.label, nodes))
    description = f"{_kind(model)}s against {names}, with means in groups."
    return Chart("Residuals against each predictor", description, draw)


def _distribution(model: Model, rows: Rows) -> Chart | None:
    values = rows["standardized"][np.isfinite(rows["standardized"])]
    if len(values) < 3:
        return None

    def draw() -> "Figure":
        from unknot.output.charts.checks import distribution

        reach = min(values.min(), -3), max(values.max(), 3)
        counts, edges = np.histogram(values, int(np.clip(2 * len(values) ** 0.4, 8, 80)), reach)
        x = np.union1d(np.linspace(-3, 3, 61), np.linspace(*reach, 40))
        bell = len(values) * (edges[1] - edges[0]) * np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi)
        qq = normal_quantiles(values)
        note = "The lines show a normal distribution."
        if not model.checks(Check.NORMALITY):
            counts_only = " of small counts" if model.checks(Check.EVENTS) else ""
            note += f" Deviance residuals{counts_only} need not follow it."
        if qq.shape[1] < len(values):
            note += f" The Q-Q plot has {qq.shape[1]:,} of {len(values):,} rows, "
            note += "with the 100 at each end."
        return distribution("Standardized residual", (counts, edges), np.array([x, bell]), qq, note)

    description = (
        f"Histogram and normal Q-Q plot of {len(values):,} standardized residuals, from "
        f"{fixed(values.min())} to {fixed(values.max())}. {np.mean(np.abs(values) > 1.96):.1%} "
        "lie beyond ±1.96, against 5% of a normal distribution."
    )
    return Chart("Distribution of the residuals", description, draw)


def _influence(model: Model, rows: Rows) -> Chart | None:
    cooks = np.nan_to_num(rows["cooks_distance"])
    if not np.isfinite(rows["studentized"]).any():
        return None
    above = most_influential(rows, 4 / model.n)

    def draw() -> "Figure":
        from unknot.output.charts.checks import influence

        note = "Dashed lines are rules of thumb: twice the mean leverage, and 4/n."
        if len(above):
            note += " The most influential rows are ringed and numbered."
        if exact := int(np.isnan(rows["cooks_distance"]).sum()):
            note += f" Not shown: {counted(exact, 'row')} with leverage 1."
        return influence(rows, above[:5], (2 * model.rank / model.n, 4 / model.n), note)

    description = (
        "Studentized residuals against leverage, and Cook's distance by row. Row "
        f"{rows['row'][cooks.argmax()]} has the largest, {number(cooks.max())}; it is above 4/n "
        f"in {counted(len(above), 'row')}."
    )
    return Chart("Influential rows", description, draw)


def _dfbetas(model: Model, rows: Rows) -> Chart | None:
    every = [(each, at) for each in equations(model) for at in _strongest(each)]
    sizes = [abs(infer(each).coefficients["statistic"][at]) for each, at in every]
    strongest = (every[at] for at in np.argsort(np.negative(sizes), kind="stable")[:MOST_PANELS])
    if not (shown := sorted(strongest, key=lambda each: (each[0].equation or 0, each[1]))):
        return None
    labels = [in_equation(each, model.design.columns[at].label) for each, at in shown]

    def draw() -> "Figure":
        from unknot.output.charts.checks import moves

        changes = [
            dfbetas(equation)[:, [at for _, at in own]].T
            for equation, own in groupby(shown, itemgetter(0))
        ]
        note = (
            "How far each row moves each coefficient, in standard errors (dfbetas). The row that "
            f"moves it most is ringed and numbered.{_some(len(shown), len(every), 'coefficients')}"
        )
        return moves(rows["row"], np.vstack(changes), labels, note)

    description = (
        f"How far each row moves {listed(labels, most=6)}. Row "
        f"{rows['row'][rows['cooks_distance'].argmax()]} moves the whole fit most."
    )
    return Chart("Influential rows", description, draw)


def _added(model: Model) -> Chart | None:
    slopes = _strongest(model)
    if not len(columns := np.sort(slopes[:MOST_PANELS])):
        return None
    labels = [model.design.columns[at].label for at in columns]
    estimates = model.fit.estimates[columns]

    def draw() -> "Figure":
        from unknot.output.charts.scatter import AxisData, Scatter, scatterplots

        assert model.design.outcome
        outcome = model.design.outcome.title if model.family.normal else "Working outcome"
        panels = [
            Scatter(AxisData(label, x), AxisData(outcome, y), slope=slope)
            for label, slope, x, y in zip(
                labels, estimates, *added_variables(model, columns), strict=True
            )
        ]
        note = (
            "Both axes show what the other predictors leave unexplained, so each line's slope is "
            "the coefficient."
        )
        if model.estimator.iterative or model.design.formula.weights:
            note += " Rows are scaled by the roots of the fit's weights."
        return scatterplots(panels, note + _some(len(columns), len(slopes), "columns"))

    named = (f"{label} ({number(slope)})" for label, slope in zip(labels, estimates, strict=True))
    description = f"Added-variable plots, with these slopes: {listed(named, most=6)}."
    return Chart("Added-variable plots", description, draw)

"""Principal component regression and partial least squares."""

from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from unknot.analyses.shared.by_column import by_column
from unknot.analyses.shared.obtain import obtain
from unknot.analyses.shrinkage.choice import Choice, Rule
from unknot.analyses.shrinkage.results import Extras, Shrunk, shrink
from unknot.analyses.shrinkage.text import component_variation, outcome_share, rows_to_show
from unknot.audience import advice
from unknot.data.variables import Array
from unknot.engine.triangular import squares
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.inference.distributions import chi_squared_test
from unknot.inference.kinds import infer
from unknot.models.model import Model, Need
from unknot.models.options import ModelOptions
from unknot.output.blocks import Section
from unknot.output.tables import Column, Columns, Table
from unknot.output.words import listed, number, percent
from unknot.remedy.overfitting import error_unit, why_no_shrinkage
from unknot.remedy.shrinkage.components import Pcr, Pls
from unknot.remedy.shrinkage.standardized import Scaled
from unknot.remedy.shrinkage.tuning import Tuned

_MOST_LOADINGS = 6
_UNLIKE_SCALES = 10
_LEAST_SHARE = 0.01
"""Of the outcome's variance. With many rows, any component at all would be significant."""


def pcr(
    data: Any,
    formula: str | None = None,
    *,
    components: int | None = None,
    rule: Rule = "min",
    folds: int = 10,
    seed: int = 0,
    nested: bool = False,
    new_data: Any = None,
    **options: Unpack[ModelOptions],
) -> Shrunk:
    """What is the fit on a few principal components of the predictors?

    The components are those of the standardized columns, and ignore the outcome. The result says
    so when one that is left out matters to it. Estimates are in original units.

    Args:
        components: How many to keep. By default the rule chooses.
        rule: min for the least cross-validated error, or 1se for the fewest components within
            a standard error of that.
        folds: The number of folds for cross-validation, or 0 for none.
        nested: Also give the error with the choice repeated inside each fold.
        new_data: Rows to predict, which then make the main table.

    Example:
        >>> import unknot as uk
        >>> found = uk.pcr(uk.example(), "CAL_change ~ plaque + bleeding", components=1)
        >>> round(found.tables["components"]["x_variance_share"][0], 2)
        0.98
    """
    choice = Choice("pcr", "Principal component regression", components, rule, folds, seed, nested)
    return shrink(Pcr(), obtain(data, formula, options), choice, partial(_extras, Pcr()), new_data)


def pls(
    data: Any,
    formula: str | None = None,
    *,
    components: int | None = None,
    unscaled: bool = False,
    rule: Rule = "min",
    folds: int = 10,
    seed: int = 0,
    nested: bool = False,
    new_data: Any = None,
    **options: Unpack[ModelOptions],
) -> Shrunk:
    """What is the fit on a few combinations of the predictors, chosen to covary with the outcome?

    Partial least squares, for a linear model. Estimates are in original units. Each column's VIP
    (variable importance in projection) is its weight in the components kept, on a scale where 1 is
    average.

    Args:
        components: How many to keep. By default the rule chooses.
        unscaled: Only centre the columns, which suits those in one unit, such as a spectrum. By
            default each also gets an SD of 1.
        rule: min for the least cross-validated error, or 1se for the fewest components within
            a standard error of that.
        folds: The number of folds for cross-validation, or 0 for none.
        nested: Also give the error with the choice repeated inside each fold.
        new_data: Rows to predict, which then make the main table.

    Example:
        >>> import unknot as uk
        >>> found = uk.pls(uk.example(), "CAL_change ~ CAL + PPD + GMP", components=1)
        >>> found.table["name"].to_list()
        ['(Intercept)', 'CAL', 'PPD', 'GMP']
    """
    choice = Choice("pls", "Partial least squares", components, rule, folds, seed, nested)
    model = obtain(data, formula, options)
    if not (model.family.normal or why_no_shrinkage(model)):
        linear = ", or set the family to linear" if model.has(Need.MEAN) else ""
        raise InputError(
            f"Partial least squares is for linear models, and this one is {model.family.title}. "
            f"Use {advice('pcr', plain='principal components')}, ridge or lasso{linear}."
        )
    return shrink(Pls(unscaled), model, choice, partial(_extras, Pls(unscaled)), new_data)


def _extras(method: Pcr | Pls, model: Model, tuned: Tuned) -> Extras:
    scaled = method.working(tuned.scaled)
    kept = int(tuned.setting)
    found = method.components(scaled, len(tuned.settings) - 1)
    numbers = np.arange(1, len(found.sizes) + 1)
    shares = {
        "component": numbers,
        "x_variance_share": found.sizes * squares(found.loadings.T) / (scaled.x**2).sum(),
        "y_variance_share": np.maximum(-np.diff(tuned.deviances), 0) / model.null_deviance,
        "kept": numbers <= kept,
    }
    facts: dict[str, Any] = {"x_variance_share": shares["x_variance_share"][:kept].sum()}
    missed: list[int] = []
    tables: dict[str, Columns] = {"components": shares}
    warning = None
    if isinstance(method, Pcr):
        missed, tests = _discarded_that_matter(model, tuned, found.loadings)
        facts["discarded_that_matter"] = missed
        warning = _warning(model, shares, missed, tests) if missed else None
    else:
        vips = np.full(len(model.design.columns), np.nan)
        vips[scaled.varying] = found.vip(kept)
        tables["coefficients"] = {"vip": by_column(model, {"vip": vips})["vip"]}
        facts["unscaled"] = method.unscaled
        warning = _on_units(model, tuned.scaled) if method.unscaled else None
    columns = [model.design.columns[at] for at in scaled.varying]
    loadings: dict[str, Any] = {"name": [column.name for column in columns]}
    for at in [*range(1, kept + 1), *missed]:
        each = found.loadings[:, at - 1]
        loadings[f"component_{at}"] = each * np.sign(each[np.abs(each).round(9).argmax()])
    loadings["label"] = [column.label for column in columns]
    blocks = [_share_section(model, shares, missed), warning, _loading_section(loadings)]
    recipes = partial(_recipes, method, tuned.scaled, kept)
    return Extras(tables | {"loadings": loadings}, facts, blocks, recipes)


def _on_units(model: Model, scaled: Scaled) -> str:
    said = "The columns are centred but not scaled, so the fit and the VIPs depend on their units."
    scales = scaled.scales
    if not len(scales) or scales.max() < _UNLIKE_SCALES * scales.min():
        return said
    most, least = (
        model.design.columns[scaled.varying[at]].label for at in (scales.argmax(), scales.argmin())
    )
    times = number(scales.max() / scales.min())
    return f"{said} The SD of {most} is {times} times that of {least}, so it has far more say."


def _discarded_that_matter(model: Model, tuned: Tuned, loadings: Array) -> tuple[list[int], str]:
    """The numbers of the components left out that pass a Bonferroni test, and that test's name."""
    case = Case(model)
    kept = int(tuned.setting)
    gains = -np.diff(tuned.deviances[kept:])
    weight = tuned.scaled.weight
    variation = weight * error_unit(model, model.null_deviance / weight)
    large = kept + np.flatnonzero(gains >= _LEAST_SHARE * variation)
    if not len(large):
        return [], ""
    if model.spec.robust:
        name = "robust Wald tests in the ordinary fit"
        weights = loadings[:, large].T * tuned.scaled.scales
        p_values = infer(model).combination(weights, tuned.scaled.varying)["p_value"]
    else:
        judged = case.judged
        name = "likelihood ratio tests" if judged.family.fixed_dispersion else "F tests"
        name = f"{judged.family.title} {name}" if case.overdispersed else name
        p_values = np.array([_p_value(judged, tuned, gains[at - kept]) for at in large])
    return (1 + large[p_values < case.limits.alarm / len(gains)]).tolist(), name


def _p_value(model: Model, tuned: Tuned, gain: float) -> float:
    """A linear model adds the one component to those kept, which works with few rows too."""
    df = np.inf if model.family.fixed_dispersion else model.df_residual
    dispersion = model.dispersion
    if model.family.normal:
        df = model.n - tuned.setting - 1 - model.design.formula.intercept
        dispersion = max(tuned.deviance - gain, 1e-15 * gain) / df if df > 0 else np.nan
    return chi_squared_test(gain / dispersion, 1, df).p_value


def _recipes(method: Pcr | Pls, scaled: Scaled, count: int, x: Array, y: Array) -> Array:
    """The model's components, found again from other rows."""
    scales = scaled.lengths[:-1].clip(1e-150)  # These rows have every column, constant or not.
    own = method.working(replace(scaled, x=x, y=y, scales=scales, given=scaled))
    return method.components(own, count).recipes * (scales / own.scales)[:, None]


def _share_section(model: Model, shares: Columns, missed: list[int]) -> Section | None:
    count = len(shares["component"])
    rows = sorted({*range(min(count, 10)), *(at - 1 for at in missed[:5])})
    columns = [
        Column("component", format="count"),
        Column("x_variance_share", "of the predictors", "fraction3"),
        Column("y_variance_share", "of the outcome", "fraction3"),
        Column("text"),
    ]
    table = Table({**shares, "text": np.where(shares["kept"], "kept", "")}, columns, rows=rows)
    some = f" ({len(rows)} of {count:,})" if len(rows) < count else ""
    title = f"Share of {component_variation(model)} in each component{some}"
    return Section("components", title, [table]) if count else None


def _warning(model: Model, shares: Columns, missed: list[int], tests: str) -> str:
    at = np.array(missed) - 1
    x, y = (shares[key][at].sum() for key in ("x_variance_share", "y_variance_share"))
    which = f"Components {listed(missed, most=5)} are left out but matter: they have"
    others = advice("pls or ridge", plain="partial least squares or ridge")
    if len(missed) == 1:
        which = f"Component {missed[0]} is left out but matters: it has"
    return (
        f"{which} {percent(x) if x >= 0.01 else 'under 1%'} of the predictors' variance and "
        f"{outcome_share(model, y)}, more than chance would give (by {tests}). Keep more "
        f"components, or try {others if model.family.normal else 'ridge'}."
    )


def _loading_section(loadings: Columns) -> Section | None:
    every = [key for key in loadings if key not in ("name", "label")]
    if not (keys := every[:_MOST_LOADINGS]):
        return None
    rows = rows_to_show(squares(np.column_stack([loadings[key] for key in keys])))
    columns = [Column(key, key.removeprefix("component_"), "decimals2") for key in keys]
    whole = len(keys) == len(every) and len(rows) == len(loadings["name"])
    title = "Loadings, by component" if whole else "Loadings, by component (the table has more)"
    return Section("loadings", title, [Table(loadings, ["label", *columns], rows=rows)])

"""Principal component regression and partial least squares."""

from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from unknot.analyses.shared.obtain import obtain
from unknot.analyses.shrinkage.discarded import discarded_that_matter
from unknot.analyses.shrinkage.results import Extras, Shrunk, choose, present
from unknot.analyses.shrinkage.text import Choice, drawn, largest
from unknot.data.variables import Array
from unknot.engine.triangular import squares
from unknot.errors import InputError
from unknot.models.model import Model
from unknot.models.spec import ModelOptions
from unknot.output.blocks import Block, Heading, Text, pick
from unknot.output.old_table import OldTable
from unknot.output.tables import Columns
from unknot.output.words import listed, percent
from unknot.remedy.shrinkage.components import Pcr, Pls
from unknot.remedy.shrinkage.standardized import Scaled
from unknot.remedy.shrinkage.tuning import Tuned

_MOST_LOADINGS = 6


def pcr(
    data: Any,
    formula: str | None = None,
    *,
    components: int | None = None,
    rule: str = "min",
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
    title, given = "Principal component regression", _checked(components)
    choice = Choice("pcr", title, "components", given, rule, folds, seed, nested)
    model = obtain(data, formula, options)
    tuned, facts = choose(Pcr(), model, choice)
    return present(model, choice, tuned, facts, _extras(Pcr(), model, tuned), new_data)


def pls(
    data: Any,
    formula: str | None = None,
    *,
    components: int | None = None,
    rule: str = "min",
    folds: int = 10,
    seed: int = 0,
    nested: bool = False,
    new_data: Any = None,
    **options: Unpack[ModelOptions],
) -> Shrunk:
    """What is the fit on a few combinations of the predictors, chosen to follow the outcome?

    Partial least squares on the standardized columns, for a linear model. Estimates are in
    original units.

    Args:
        components: How many to keep. By default the rule chooses.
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
    title, given = "Partial least squares", _checked(components)
    choice = Choice("pls", title, "components", given, rule, folds, seed, nested)
    model = obtain(data, formula, options)
    if model.generalized:
        raise InputError(
            f"Partial least squares is for linear models, and this one is {model.family}. "
            "Use pcr, ridge or lasso, or set the family to linear."
        )
    tuned, facts = choose(Pls(), model, choice)
    return present(model, choice, tuned, facts, _extras(Pls(), model, tuned), new_data)


def _checked(components: Any) -> int | None:
    if components is None:
        return None
    if not (isinstance(components, int | np.integer) and components >= 0):
        raise InputError(f"components must be a whole number, 0 or more, not {components!r}.")
    return int(components)


def _extras(method: Pcr | Pls, model: Model, tuned: Tuned) -> Extras:
    scaled, kept = tuned.scaled, int(tuned.setting)
    found = method.components(scaled, len(tuned.settings) - 1)
    numbers = np.arange(1, len(found.sizes) + 1)
    shares = {
        "component": numbers,
        "x_variance_share": found.sizes * squares(found.loadings.T) / (scaled.x**2).sum(),
        "y_variance_share": np.maximum(-np.diff(tuned.deviances), 0) / model.null_deviance,
        "kept": numbers <= kept,
    }
    missed = discarded_that_matter(model, tuned.deviances, kept) if method == Pcr() else []
    columns = [model.design.columns[at] for at in scaled.live]
    loadings: dict[str, Any] = {"name": [column.name for column in columns]}
    for at in [*range(1, kept + 1), *missed]:
        each = found.loadings[:, at - 1]
        loadings[f"component_{at}"] = each * np.sign(each[np.abs(each).round(9).argmax()])
    loadings["label"] = [column.label for column in columns]
    facts = {"x_variance_share": shares["x_variance_share"][:kept].sum()}
    facts |= {"discarded_that_matter": missed} if method == Pcr() else {}

    def blocks() -> list[Block]:
        return [*_share_blocks(model, shares, kept, missed), *_loading_blocks(loadings)]

    recipes = partial(_recipes, method, scaled, kept)
    return Extras({"components": shares, "loadings": loadings}, facts, blocks, recipes)


def _recipes(method: Pcr | Pls, scaled: Scaled, count: int, x: Array, y: Array) -> Array:
    """The model's components, found again from other rows."""
    return method.components(replace(scaled, x=x, y=y, given=scaled), count).recipes


def _share_blocks(model: Model, shares: Columns, kept: int, missed: list[int]) -> list[Block]:
    if not (count := len(shares["component"])):
        return []
    rows = sorted({*range(min(count, 10)), *(at - 1 for at in missed[:5])})
    shown = pick(shares, ["component", "x_variance_share", "y_variance_share"], rows)
    what = "variance (for the outcome, deviance)" if model.generalized else "variance"
    some = f" ({len(rows)} of {count:,})" * (len(rows) < count)
    said: list[Block] = [
        Heading(f"Share of {what} in each component{some}"),
        drawn({**shown, "text": ["kept" * (at < kept) for at in rows]}),
    ]
    if missed:
        one, at = len(missed) == 1, np.array(missed) - 1
        x, y = (shares[key][at].sum() for key in ("x_variance_share", "y_variance_share"))
        verbs = "is left out but matters: it has" if one else "are left out but matter: they have"
        warning = (
            f"{'Component' if one else 'Components'} {listed(missed, most=5)} "
            f"{verbs} {percent(x) if x >= 0.01 else 'under 1%'} of the predictors' variance and "
            f"{percent(y)} of the outcome's, more than chance would give. Keep more components, "
            f"or try {'ridge' if model.generalized else 'pls or ridge'}."
        )
        said.append(Text(warning))
    return said


def _loading_blocks(loadings: Columns) -> list[Block]:
    every = [key for key in loadings if key.startswith("component_")]
    if not (keys := every[:_MOST_LOADINGS]):
        return []
    rows = largest(squares(np.column_stack([loadings[key] for key in keys])))
    labels = {key: key.removeprefix("component_") for key in keys}
    whole = len(keys) == len(every) and len(rows) == len(loadings["name"])
    return [
        Heading("Loadings, by component" + " (the table has more)" * (not whole)),
        OldTable(
            pick(loadings, ["label", *keys], rows), labels, dict.fromkeys(keys, "standardized")
        ),
    ]

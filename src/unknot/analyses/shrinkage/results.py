"""What ridge, lasso, pcr and pls share: the choice of a setting, the tables, and prediction."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from unknot.analyses.shared.predictions import (
    predicted,
    prediction_blocks,
    prediction_facts,
    prediction_tables,
)
from unknot.analyses.shared.results import Analysis, callouts, introduction, notes_of, result
from unknot.analyses.shrinkage.caveats import caveats
from unknot.analyses.shrinkage.pictures import tuning_charts
from unknot.analyses.shrinkage.text import (
    Choice,
    choice_text,
    coefficient_blocks,
    path_blocks,
)
from unknot.arguments import checked
from unknot.data.source import Source
from unknot.diagnostics.component_distances import Recipes
from unknot.diagnostics.extrapolation import Pattern, learn_pattern
from unknot.errors import InputError, nearest
from unknot.findings.case import Case
from unknot.inference.kinds import infer
from unknot.inference.statistics import standardized
from unknot.models.folds import split
from unknot.models.model import Model, Need
from unknot.models.new_rows import open_new_rows
from unknot.models.regression import Regression
from unknot.models.spec import Spec
from unknot.output.blocks import Block, Chart
from unknot.output.result import Result
from unknot.output.tables import Columns
from unknot.remedy.shrinkage.method import Method
from unknot.remedy.shrinkage.standardized import to_working
from unknot.remedy.shrinkage.tuning import Tuned, nested_error, tune

_INTERVALS = ("std_error", "ci_low", "ci_high", "pi_low", "pi_high")


@dataclass(frozen=True, eq=False, repr=False)
class Shrunk(Analysis):
    """A penalized or component fit. To another analysis it stands for the ordinary model."""

    tuned: Tuned = field(kw_only=True)
    recipes: Recipes | None = field(kw_only=True)

    @cached_property
    def _pattern(self) -> Pattern:
        return learn_pattern(self.model, self.recipes)

    @checked
    def predict(self, data: Any, *, level: float | None = None) -> Result:
        """What does the fit expect for these rows? Its estimates are biased, so have no interval.

        >>> import unknot as uk
        >>> model = uk.ridge({"x": [1, 2, 3, 4], "y": [2, 4, 5, 9]}, "y ~ x", penalty=4)
        >>> round(model.predict({"x": [5]}).table["estimate"][0], 2)
        7.75
        """
        if level is not None:
            raise InputError(
                f"The predictions of {self.kind} are biased on purpose, so have no interval. "
                "Leave level out or, for intervals, predict from fit."
            )
        source = open_new_rows(self.model, data)
        return predicted(self, source, _predictions(self.model, self.tuned, source, self._pattern))


@dataclass(frozen=True)
class Extras:
    """What one method adds to the common result: whole tables, or columns of the common ones."""

    tables: Mapping[str, Columns]
    facts: Mapping[str, Any]
    blocks: Callable[[], list[Block]] = list
    recipes: Recipes | None = None
    """The components in which a new row is judged, if the rows fitted are few."""


def choose(method: Method, model: Model, choice: Choice) -> tuple[Tuned, dict[str, Any]]:
    """The fit, and the facts of how it was chosen."""
    model.require(choice.title, Need.OUTCOME)
    if model.borrowed:
        raise InputError(f"{choice.title} needs a refit, and Unknot cannot fit {model.origin}.")
    rules = ("min", "1se", "gcv") if choice.kind == "ridge" else ("min", "1se")
    if choice.rule not in rules:
        raise InputError(f"There is no rule '{choice.rule}'. {nearest(str(choice.rule), rules)}")
    if choice.rule == "gcv" and model.generalized:
        raise InputError("GCV is for linear models. Use the rule min or 1se.")
    has_folds = model.source.has_rows and choice.folds != 0
    validated = choice.given is None and choice.rule != "gcv"
    if validated and not has_folds:
        lacks = "folds is 0" if model.source.has_rows else "a matrix has no rows to hold out"
        other = ", or use the rule gcv" * (choice.kind == "ridge" and not model.generalized)
        raise InputError(f"Cannot cross-validate, as {lacks}. Give the {choice.key}{other}.")
    if choice.nested and not validated:
        raise InputError(f"nested repeats a cross-validated choice of {choice.key}; none is made.")
    folds = split(model, choice.folds, choice.seed) if has_folds else None
    tuned = tune(method, model, folds, choice.given, choice.rule)
    facts = {
        choice.key: tuned.setting,
        "rule": choice.rule if choice.given is None else "given",
        "deviance": tuned.deviance,
        "null_deviance": model.null_deviance,
    }
    facts |= {"converged": True} if model.generalized else {}
    facts |= {key: values[tuned.at] for key, values in _path(model, tuned).items()}
    if folds:
        facts |= {"folds": folds.count, "seed": choice.seed}
    if folds and choice.nested:
        mean = nested_error(method, folds, choice.rule)
        facts["nested_cv_error"] = mean if model.generalized else np.sqrt(mean)
    return tuned, facts


def present(
    model: Model, choice: Choice, tuned: Tuned, facts: dict[str, Any], extras: Extras, new_data: Any
) -> Shrunk:
    tables: dict[str, Columns] = {
        "coefficients": _coefficients(model, tuned),
        "path": {choice.key: tuned.settings} | _path(model, tuned),
        "trace": _trace(model, tuned, choice.key),
    }
    tables |= {name: {**tables.get(name, {}), **more} for name, more in extras.tables.items()}
    inputs: list[Path] = []
    if new_data is not None:
        new = open_new_rows(model, new_data)
        tables = _predictions(model, tuned, new, learn_pattern(model, extras.recipes)) | tables
        facts = facts | prediction_facts(tables, new, notes_of(model))
        inputs += new.files
    facts = {**facts, **extras.facts}
    findings = caveats(Case(model))

    def blocks() -> list[Block]:
        said = [
            *introduction(replace(model, converged=True), f"{choice.title} for"),
            *coefficient_blocks(model, tables["coefficients"]),
            *choice_text(model, choice, tuned, facts),
            *extras.blocks(),
            *path_blocks(choice, tuned, tables["path"]),
        ]
        if new_data is not None:
            said += prediction_blocks(model, new, tables)
        return said + callouts(findings)

    def charts() -> dict[str, Chart]:
        return tuning_charts(model, tuned, tables)

    made = result(choice.kind, model, tables, findings, blocks, facts, charts, inputs)
    return Shrunk(**vars(made), tuned=tuned, recipes=extras.recipes)


def _coefficients(model: Model, tuned: Tuned) -> Columns:
    fitted = model.design.fitted
    columns, estimates = [model.design.columns[at] for at in fitted], tuned.estimates[fitted]
    table = {
        "name": [column.name for column in columns],
        "estimate": estimates,
        "standardized": estimates * standardized(model)[fitted],
        "ordinary": infer(model).coefficients["estimate"][fitted],
    }
    if model.generalized:
        with np.errstate(over="ignore"):
            table[model.family.scale.keys[0]] = np.exp(estimates)
    return table | {"label": [column.label for column in columns]}


def _path(model: Model, tuned: Tuned) -> dict[str, Any]:
    explained = 1 - tuned.deviances / model.null_deviance
    table = {
        "deviance": tuned.deviances,
        "deviance_explained" if model.generalized else "r2": explained,
    }
    if not tuned.curve:
        return table
    means, spreads = tuned.curve.errors, tuned.curve.std_errors
    if model.generalized:
        return table | {"cv_error": means, "cv_std_error": spreads}
    roots = np.sqrt(means)  # In the outcome's units, as `compare` and `remedies` give it.
    with np.errstate(invalid="ignore"):  # By the delta method.
        table |= {"cv_error": roots, "cv_std_error": spreads / (2 * roots)}
    return table | {"cv_mse": means, "cv_mse_std_error": spreads}


def _trace(model: Model, tuned: Tuned, key: str) -> Columns:
    fitted = model.design.fitted
    estimates = tuned.path[fitted].T
    return {
        key: np.repeat(tuned.settings, len(fitted)),
        "name": [model.design.columns[at].name for at in fitted] * len(estimates),
        "estimate": estimates.ravel(),
        "standardized": (estimates * standardized(model)[fitted]).ravel(),
    }


def _predictions(
    model: Model, tuned: Tuned, source: Source, pattern: Pattern
) -> dict[str, Columns]:
    """The fit is unique, so neither a dependency nor separation leaves a row unanswered."""

    def settled(regression: Regression) -> Regression:
        estimates, none = (
            to_working(model.design, tuned.estimates),
            regression.working.relations[:, :0],
        )
        return replace(
            regression, working=replace(regression.working, estimates=estimates, relations=none)
        )

    base = settled(model.base)
    shrunk = replace(
        model, base=base, fit=base, spec=Spec(), deviance=tuned.deviance, separation=None
    )
    tables = prediction_tables(infer(shrunk), source, pattern)
    table = {key: each for key, each in tables["predictions"].items() if key not in _INTERVALS}
    return tables | {"predictions": table}

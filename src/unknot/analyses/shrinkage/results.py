"""What ridge, lasso, pcr and pls share: the choice of a setting, the tables, and prediction."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from unknot.analyses.shared.by_column import by_column
from unknot.analyses.shared.cautions import cautions
from unknot.analyses.shared.predictions import (
    predicted,
    prediction_blocks,
    prediction_facts,
    tabulated,
)
from unknot.analyses.shared.results import Analysis, callouts, introduction, notes_of, result
from unknot.analyses.shrinkage.choice import Choice, folds_for
from unknot.analyses.shrinkage.pictures import tuning_charts
from unknot.analyses.shrinkage.text import choice_text, coefficients_drawn, path_section, softened
from unknot.arguments import checked
from unknot.contrasts.prediction import point_predictions
from unknot.data.source import Source
from unknot.diagnostics.component_distances import Recipes
from unknot.diagnostics.extrapolation import Pattern, learn_pattern
from unknot.engine.passes import small_matrices
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.ranking import obstacles
from unknot.inference.kinds import infer
from unknot.inference.statistics import standardized
from unknot.models.folds import error_of
from unknot.models.model import Model
from unknot.models.new_rows import open_new_rows
from unknot.output.blocks import Blocks
from unknot.output.result import Result
from unknot.output.tables import Columns
from unknot.remedy.shrinkage.method import Method
from unknot.remedy.shrinkage.standardized import to_working
from unknot.remedy.shrinkage.tuning import Tuned, nested_deviances, tune


@dataclass(frozen=True, eq=False, repr=False)
class Shrunk(Analysis):
    """A penalized or component fit. To another analysis it stands for the ordinary model."""

    tuned: Tuned = field(kw_only=True)
    recipes: Recipes | None = field(kw_only=True)
    method: Method = field(kw_only=True)
    choice: Choice = field(kw_only=True)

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
    blocks: Blocks = ()
    recipes: Recipes | None = None
    """The components in which a new row is judged, if the rows fitted are few."""


def shrink(
    method: Method,
    model: Model,
    choice: Choice,
    extras_of: Callable[[Model, Tuned], Extras],
    new_data: Any,
) -> Shrunk:
    folds = folds_for(model, choice)
    with small_matrices(len(model.design.columns)):
        tuned = tune(method, model, folds, choice.given, choice.rule)
        nested = nested_deviances(method, folds, choice.rule) if folds and choice.nested else None
    path, extras = _path(model, tuned), extras_of(model, tuned)
    facts = {
        choice.key: tuned.setting,
        "rule": choice.rule if choice.given is None else "given",
        "null_deviance": model.null_deviance,
        **{key: values[tuned.at] for key, values in path.items()},
        **extras.facts,
    }
    if choice.key == "penalty":
        facts["keep"] = [model.design.names[term] for term in tuned.keep]
    if theta := model.family.theta:
        facts["theta"] = theta.estimate
    if model.estimator.iterative:
        facts["converged"] = True
    if folds:
        facts |= {"folds": folds.count, "seed": choice.seed}
    if nested is not None:
        facts["nested_cv_error"] = error_of(model, nested.sum())
    # No error is shown, so none of the model's own kind is computed or announced.
    plain = replace(model, spec=model.spec.without_errors, survey=None)
    tables: dict[str, Columns] = {
        "coefficients": _coefficients(plain, tuned),
        "path": {choice.key: tuned.settings} | path,
        "trace": _trace(model, tuned, choice.key),
    }
    tables |= {name: {**tables.get(name, {}), **more} for name, more in extras.tables.items()}
    new = None if new_data is None else open_new_rows(model, new_data)
    if new is not None:
        tables = _predictions(model, tuned, new, learn_pattern(model, extras.recipes)) | tables
        facts |= prediction_facts(tables, new, notes_of(model))
    findings = list(map(softened, obstacles(Case(model))))

    def blocks() -> Blocks:
        return [
            introduction(replace(plain, converged=True), f"{choice.title} for"),
            cautions(model),
            coefficients_drawn(model, tables["coefficients"]),
            choice_text(model, choice, tuned, facts),
            extras.blocks,
            path_section(model, choice, tuned, tables["path"]),
            None if new is None else prediction_blocks(model, new, tables),
            callouts(findings),
        ]

    charts = partial(tuning_charts, model, tuned, tables)
    inputs = () if new is None else new.files
    made = result(choice.kind, model, tables, findings, blocks, facts, charts, inputs)
    return Shrunk(**vars(made), tuned=tuned, recipes=extras.recipes, method=method, choice=choice)


def _coefficients(model: Model, tuned: Tuned) -> Columns:
    figures = {
        "estimate": tuned.estimates,
        "standardized": tuned.estimates * standardized(model),
        "ordinary": infer(model).coefficients["estimate"],
    }
    if tuned.keep:
        figures["penalized"] = np.ones(len(tuned.estimates), bool)
        figures["penalized"][[0, *model.design.columns_of(tuned.keep)]] = False
    return by_column(model, figures | model.family.scale.columns(figures))


def _path(model: Model, tuned: Tuned) -> dict[str, Any]:
    explained = 1 - tuned.deviances / model.null_deviance
    table = {"deviance": tuned.deviances, model.family.measure.key: explained}
    if not tuned.curve:
        return table
    means, errors = tuned.curve.errors, tuned.curve.std_errors
    if not model.family.normal:
        return table | {"cv_error": means, "cv_std_error": errors}
    roots = np.sqrt(means)  # In the outcome's units, as `compare` and `remedies` give it.
    with np.errstate(invalid="ignore"):  # By the delta method.
        table |= {"cv_error": roots, "cv_std_error": errors / (2 * roots)}
    return table | {"cv_mse": means, "cv_mse_std_error": errors}


def _trace(model: Model, tuned: Tuned, key: str) -> Columns:
    reported = model.design.reported
    estimates = tuned.path[reported].T
    return {
        key: np.repeat(tuned.settings, len(reported)),
        "name": [model.design.columns[at].name for at in reported] * len(estimates),
        "estimate": estimates.ravel(),
        "standardized": (estimates * standardized(model)[reported]).ravel(),
    }


def _predictions(
    model: Model, tuned: Tuned, source: Source, pattern: Pattern
) -> dict[str, Columns]:
    estimates = to_working(model.design, tuned.estimates)
    return tabulated(*point_predictions(model, estimates, source), source, pattern)

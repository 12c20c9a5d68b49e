"""How a result's model was arrived at, so that each resample can go the same way."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from unknot.analyses.prune.function import Pruned
from unknot.analyses.select.function import SELECTED, Selected, select
from unknot.analyses.shared.obtain import obtain, obtain_any
from unknot.analyses.shrinkage.choice import folds_for
from unknot.analyses.shrinkage.components import pcr, pls
from unknot.analyses.shrinkage.penalized import lasso, ridge
from unknot.analyses.shrinkage.results import Shrunk
from unknot.data.variables import Array
from unknot.diagnostics.validation.optimism import Procedure, parameters_of
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.models.model import Model
from unknot.models.options import ModelOptions
from unknot.models.submodels import restricted
from unknot.remedy.pruning.dropping import Rules
from unknot.remedy.pruning.prune import prune_model
from unknot.remedy.shrinkage.standardized import to_working
from unknot.remedy.shrinkage.tuning import tune
from unknot.selection.stepwise import Plan, Search

METHODS: dict[str, Callable[..., Selected | Shrunk]] = {
    each.__name__: each for each in (select, ridge, lasso, pcr, pls)
}


@dataclass(frozen=True, eq=False)
class Development:
    model: Model
    """The one that predicts."""
    full: Model
    """With every candidate."""
    shrunk: Array | None = None
    """Working coefficients in place of the model's own."""
    procedure: Procedure | None = None
    repeated: str = ""
    """What the procedure does, as a noun."""
    method: str = ""
    """The name of the way in which it is shrunk."""

    @property
    def estimates(self) -> Array:
        return parameters_of(self.model) if self.shrunk is None else self.shrunk

    @property
    def is_null(self) -> bool:
        """Whether no slope is left in it."""
        width, equations = len(self.model.design.columns), self.model.n_equations
        return not self.estimates[: width * equations].reshape(-1, width)[:, 1:].any()

    @property
    def hides_selection(self) -> bool:
        """Whether even the candidates come from a search, which is not repeated."""
        return SELECTED in self.full.design.formula.notes


def development_of(data: Any, formula: str | None, options: ModelOptions) -> Development:
    if not (isinstance(data, Selected | Shrunk) or (isinstance(data, Pruned) and data.full)):
        model = obtain(data, formula, options)
        return Development(model, model)
    model = obtain_any(data, formula, options)
    if replace(model.spec, level=data.model.spec.level) != data.model.spec:
        raise InputError(
            f"Other options could have changed the result of {data.kind}. Give them to "
            f"{data.kind}, and validate that."
        )
    if isinstance(data, Selected):
        search = partial(_searched, data.plan, data.full.n)
        return Development(model, data.full, None, search, "the stepwise selection")
    if isinstance(data, Pruned):
        assert data.full
        return Development(model, data.full, None, partial(_pruned, data.rules), "the pruning")
    choice = data.choice
    setting = "penalty" if choice.key == "penalty" else "number of components"
    repeated = f"the choice of the {setting}" if choice.given is None else ""
    estimates = to_working(model.design, data.tuned.estimates)
    return Development(
        model, model, estimates, partial(_tuned, data), repeated, choice.title.lower()
    )


def _only(model: Model, terms: Any) -> Model:
    design = model.design
    return restricted(model, design.columns_of(np.setdiff1d(range(len(design.spans)), terms)))


def _searched(plan: Plan, n: int, resample: Model) -> Model:
    """Its weights count repeated rows, so it stands for as many rows as the data have."""
    if not resample.settled:
        return resample
    search = Search(Case(replace(resample, n=n)).judged, plan)
    return _only(resample, search.steps[-1].terms)


def _pruned(rules: Rules, resample: Model) -> Model:
    return _only(resample, prune_model(resample, rules).kept)


def _tuned(shrunk: Shrunk, resample: Model) -> Array:
    """A row's copies share a fold, so that none is predicted from itself."""
    choice = shrunk.choice
    folds = folds_for(resample, choice) if choice.validated else None
    model = resample if folds else replace(resample, n=shrunk.model.n)
    tuned = tune(shrunk.method, model, folds, choice.given, choice.rule)
    return to_working(resample.design, tuned.estimates)

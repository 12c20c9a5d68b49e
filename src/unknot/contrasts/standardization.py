"""Standardization: set some variables in every row, predict, and average the predictions.

As in R's marginaleffects, the errors are those of the coefficients, with the rows taken as given.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from unknot.contrasts.estimability import estimable, has_estimates
from unknot.contrasts.predictors import ReferenceGrid
from unknot.contrasts.probabilities import category_sums
from unknot.data.cells.columns import stored
from unknot.data.source import Batch, Source
from unknot.data.variables import Array, Labels, Variable
from unknot.engine.block import DesignBlock
from unknot.inference.delta import Linearized, delta_method
from unknot.inference.wald import Estimates
from unknot.models.equations import joint
from unknot.models.model import Model, Need
from unknot.models.new_rows import predictors_of
from unknot.models.options import FREQUENCY


@dataclass(frozen=True)
class Raised:
    """Each row's own value, plus an amount."""

    by: float


Setting = Mapping[str, float | Raised]
"""Values by the name of their variable, as a `Predictor` holds them."""


def why_no_means(model: Model) -> str:
    """As a clause, which is empty if the model can be standardized."""
    if model.censored:
        return f"a {model.family.title} model compares hazards, and its coefficients give no risk"
    needs = Need.OUTCOME, Need.FORMULA, Need.VALUES, Need.PREDICTION
    return next(filter(None, map(model.why_not, needs)), "")


def are_probabilities(model: Model) -> bool:
    outcome = model.design.outcome
    return model.family.two_valued or bool(outcome and outcome.categories)


def averages_by_weight(model: Model) -> bool:
    """Weights that count people or trials do. One that gives only a row's precision does not."""
    counts = model.spec.is_survey or model.spec.weight_type == FREQUENCY
    return model.design.weighted and (counts or are_probabilities(model))


@dataclass(frozen=True, eq=False)
class Standardized:
    """Tables have a row for each setting or pair, and within it for each category of an outcome."""

    model: Model
    copies: Sequence[Linearized]
    """The means by setting and category, in each completed copy of the data."""

    def means(self) -> Estimates:
        """Intervals are made on the scale of the link, so they hold only possible values."""
        table = self._estimated(lambda means: means)
        link = self.model.family.link
        with np.errstate(all="ignore"):
            centre = link.function(table["estimate"])
            margin = (table["ci_high"] - table["estimate"]) / link.slope(centre)
            ends = {
                "ci_low": link.inverse(centre - margin),
                "ci_high": link.inverse(centre + margin),
            }
        return {"estimate": table["estimate"], "std_error": table["std_error"], **ends}

    def differences(self, pairs: Sequence[tuple[int, int]]) -> Estimates:
        """Each pair has the positions of two settings, the reference first."""
        return self._estimated(partial(_differences, pairs))

    def ratios(self, pairs: Sequence[tuple[int, int]]) -> Estimates:
        """Intervals and tests are made on the log scale."""
        logs = self._estimated(lambda means: _differences(pairs, _logs(means)))
        with np.errstate(over="ignore"):
            ratios = {key: np.exp(logs[key]) for key in ("estimate", "ci_low", "ci_high")}
        return {**logs, **ratios, "std_error": ratios["estimate"] * logs["std_error"]}

    def _estimated(self, function: Callable[[Linearized], Linearized]) -> Estimates:
        with np.errstate(all="ignore"):
            flat = [
                Linearized(values.ravel(), gradients.reshape(values.size, -1))
                for values, gradients in map(function, self.copies)
            ]
            return delta_method(self.model, flat)


def _differences(pairs: Sequence[tuple[int, int]], means: Linearized) -> Linearized:
    references, others = np.transpose(pairs)
    return Linearized(*(each[others] - each[references] for each in means))


def _logs(means: Linearized) -> Linearized:
    return Linearized(np.log(means.values), means.gradients / means.values[..., None])


def standardized(grid: ReferenceGrid, settings: Sequence[Setting]) -> Standardized:
    """One pass serves all the settings. A mean is NaN if any row then has no prediction."""
    model = grid.model
    by_weight = averages_by_weight(model)
    copies = [_means(each, grid, settings, by_weight) for each in model.completed or [model]]
    return Standardized(model, copies)


def _means(
    model: Model, grid: ReferenceGrid, settings: Sequence[Setting], by_weight: bool
) -> Linearized:
    design = model.design
    predictors = replace(design, formula=predictors_of(design.formula), outcome=None)
    names = predictors.formula.variables
    sums = partial(category_sums if model.parameters else _sums, model)
    _ = joint(model)  # Once, and not by each thread.

    def step(batch: Batch) -> tuple[float, Array, Array]:
        own = design.code(batch)
        weights = own.prior if by_weight else own.used.astype(float)
        observed = {name: _observed(batch, name) for name in names}

        def under(setting: Setting) -> tuple[Array, Array]:
            changed = {name: _set(grid, batch, name, value) for name, value in setting.items()}
            variables = observed | changed
            source = Source(names, len(batch), lambda wanted: [variables[n] for n in wanted])
            block = predictors.code(source.whole)
            known = bool(block.used[own.used].all())
            block = block if own.used.all() else block.keeping(block.used & own.used)
            finite = _moves_finitely(model, own, block)
            settled = _still_separated(model, own, finite)
            values, gradients = sums(block, np.where(settled, 0, weights))
            values += weights[settled] @ own.outcome[settled]
            known = known and _is_estimable(model, block, ~finite)
            return values if known else values * np.nan, gradients

        values, gradients = zip(*map(under, settings), strict=True)
        return weights.sum(), np.array(values), np.array(gradients)

    weight, values, gradients = model.rows.run(step)
    return Linearized(
        values / weight if has_estimates(model) else values * np.nan, gradients / weight
    )


def _sums(model: Model, block: DesignBlock, weights: Array) -> tuple[Array, Array]:
    """The weighted sum of the rows' expected values, and its gradient."""
    link = model.family.link
    predictor = block.times(model.fit.working.estimates) + block.offset
    predictor += model.design.outcome_centre
    slopes = weights * link.slope(predictor)
    return np.array([weights @ link.inverse(predictor)]), block.against(slopes[:, None]).T


def _moves_finitely(model: Model, own: DesignBlock, changed: DesignBlock) -> Array:
    """Under separation, the rows whose linear predictors all move by finite, unique amounts.

    Their predictions have limits even if those predictors are infinite. So a rare level that lacks
    some outcome, in another predictor, does not cost the answer.
    """
    if not model.separation:
        return np.zeros(len(own.used), bool)
    return _in_every_equation(model, (changed.full() - own.full())[:, :-1])


def _still_separated(model: Model, own: DesignBlock, finite: Array) -> Array:
    """The rows whose predictions are still their outcomes, with no error.

    A joint likelihood's estimates are left far enough out to give such limits themselves.
    """
    if model.parameters or not model.separation:
        return np.zeros(len(finite), bool)
    return model.separation.fits(own) & finite


def _in_every_equation(model: Model, rows: Array) -> Array:
    if not (parameters := model.parameters):
        return estimable(model.fit, rows)
    return np.all([estimable(each, rows, parameters.base) for each in parameters.equations], axis=0)


def _is_estimable(model: Model, block: DesignBlock, which: Array) -> bool:
    fits = model.parameters.equations if model.parameters else [model.fit]
    if not any(each.working.relations.size for each in (model.base, *fits)):
        return True
    rows = block.full()[which, :-1]
    return bool((estimable(model.base, rows) & _in_every_equation(model, rows)).all())


def _observed(batch: Batch, name: str) -> Variable:
    values = batch.source.variable(name).values
    if isinstance(values, Labels | np.ndarray):
        return Variable(values[batch.span])
    return Variable(stored(values, batch.span))


def _set(grid: ReferenceGrid, batch: Batch, name: str, value: float | Raised) -> Variable:
    if isinstance(value, Raised):
        return Variable(np.asarray(batch[name], dtype=float) + value.by)
    return grid.variable(name, np.full(len(batch), value))

"""Whether odds ratios are the same at every cut of an ordered outcome.

The test is the score test, with the expected information, against slopes that differ by cut.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.design.factors import Factor
from unknot.design.outcome import Outcome
from unknot.diagnostics.extensions import (
    Extension,
    ScoreTests,
    score_tests,
    slopes_of,
    term_weights,
)
from unknot.diagnostics.plot_data import unarranged
from unknot.engine.block import DesignBlock
from unknot.errors import InputError
from unknot.formula.syntax import Call, Chain, Constant, call
from unknot.models.families.categories import codes_in
from unknot.models.families.logistic import LOGISTIC
from unknot.models.families.ordinal import CumulativeLogit
from unknot.models.fitting import refit_design
from unknot.models.model import Model

FEWEST_ROWS = 5
"""In a category, and on each side of it, for the slopes at its two cuts to be compared."""
_MOST_CATEGORIES = 20
_MOST_PARAMETERS = 1_500


def _likelihood(model: Model) -> CumulativeLogit:
    assert model.parameters
    likelihood = model.parameters.likelihood
    assert isinstance(likelihood, CumulativeLogit)
    return likelihood


def categories_of(model: Model) -> Factor:
    assert model.design.outcome
    assert model.design.outcome.categories
    return model.design.outcome.categories


def compared_categories(model: Model) -> Array:
    """Those across which the slopes are tested for a change."""
    weights = _likelihood(model).weights
    passed = np.cumsum(weights)
    least = np.min([weights, passed - weights, passed[-1] - passed], axis=0)
    return np.flatnonzero(least >= FEWEST_ROWS)


def why_untestable(model: Model) -> str:
    """As a clause. It is empty if there is a test."""
    count = len(categories_of(model).levels)
    if count == 2:
        return "two categories have only one cut"
    if count > _MOST_CATEGORIES:
        return f"the outcome has more than {_MOST_CATEGORIES} categories"
    if count * len(model.design.columns) > _MOST_PARAMETERS:
        return "there are too many coefficients to give each cut its own"
    if not len(compared_categories(model)):
        return "the categories have too few rows"
    return ""


class _Cuts(NamedTuple):
    """For each row, derivatives against its log odds of being at or below each cut."""

    block: DesignBlock
    scores: Array
    information: Array
    with_next: Array
    """The information that a cut shares with the next. It shares none with the others."""


def _at_cuts(model: Model, batch: Batch) -> _Cuts:
    from scipy.special import expit  # Slow to import.

    block, estimates = model.design.code(batch), _likelihood(model).estimates
    cuts = np.array([-np.inf, 0, *estimates[len(model.design.columns) :], np.inf])
    logits = cuts - np.clip(block.times(estimates) + block.offset, -200, 200)[:, None]
    below, above = expit(logits), expit(-logits)
    chances = below[:, 1:] * above[:, :-1] * -np.expm1(-np.diff(cuts))
    densities = (below * above)[:, 1:-1]
    under, over = densities / chances[:, :-1], densities / chances[:, 1:]
    observed = codes_in(block)[:, None] == np.arange(len(cuts) - 1)
    scores = observed[:, :-1] * under - observed[:, 1:] * over
    return _Cuts(block, scores, densities * (under + over), -over[:, :-1] * densities[:, 1:])


def odds_tests(model: Model) -> ScoreTests:
    def compute() -> ScoreTests:
        each_change = np.eye(len(compared_categories(model)))
        terms = [np.kron(each_change, weights) for weights in term_weights(model)]
        return score_tests(model, _by_cut(model), terms)

    return model.remember("proportional odds", compute)


def _by_cut(model: Model) -> Extension:
    """Sums are taken with every cut's own coefficients, and then turned into the parameters."""
    columns, count = np.append(0, slopes_of(model)), len(categories_of(model).levels) - 1
    constant, slopes = np.split(np.eye(len(columns)), [1], axis=1)
    changes = np.arange(count)[:, None] >= compared_categories(model)
    own = np.hstack([np.kron(np.eye(count), constant), np.kron(np.ones((count, 1)), slopes)])
    parameters = np.hstack([own, np.kron(changes, slopes)])

    def step(batch: Batch) -> tuple[Array, Array]:
        cuts = _at_cuts(model, batch)
        values, prior = cuts.block.some(columns), cuts.block.prior
        weights = np.hstack([cuts.information, cuts.with_next]).T * prior
        products = [(values.T * each) @ values for each in weights]
        return (cuts.scores.T * prior) @ values, np.array(products)

    def scores(batch: Batch) -> tuple[DesignBlock, Array]:
        cuts = _at_cuts(model, batch)
        every = cuts.scores[:, :, None] * cuts.block.some(columns)[:, None]
        return cuts.block, every.reshape(len(every), -1) @ parameters

    gradient, products = replace(model.rows, width=len(columns) + 4 * count).run(step)
    information = np.zeros((count, len(columns), count, len(columns)))
    at = np.arange(count)
    information[at, :, at] = products[:count]
    information[at[1:], :, at[:-1]] = information[at[:-1], :, at[1:]] = products[count:]
    information = parameters.T @ information.reshape(len(parameters), -1) @ parameters
    return Extension(own.shape[1], gradient.ravel() @ parameters, information, scores)


def cut_models(model: Model) -> list[Model | None]:
    """For each cut, the logistic model of being above it, as in Brant's method, if there is one."""
    cuts = range(1, len(categories_of(model).levels))
    return model.remember("cuts", lambda: [_from_category(model, at) for at in cuts])


def _from_category(model: Model, first: int) -> Model | None:
    design, categories = model.design, categories_of(model)
    levels = Call("c", tuple(("", Constant(each)) for each in categories.levels[first:]))
    node = call("I", Chain((unarranged(categories.node), levels), ("%in%",)))
    formula = replace(design.formula, outcome=node)
    design = replace(design, formula=formula, outcome=Outcome(node))
    logistic = replace(model, spec=replace(model.spec, family=LOGISTIC))
    try:
        return refit_design(logistic, design, model.source)
    except InputError:
        return None

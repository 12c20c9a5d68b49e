"""The regression of one term on all the others, from which its VIF comes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from unknot.data.source import Batch
from unknot.design.design import Design
from unknot.design.outcome import Outcome
from unknot.engine.summary import Summary
from unknot.engine.triangular import root_of
from unknot.formula.syntax import Name
from unknot.models.estimators import LEAST_SQUARES
from unknot.models.external.rowless import design_without_rows
from unknot.models.families.linear import LINEAR
from unknot.models.fitting import estimate
from unknot.models.model import Model, Scores
from unknot.models.regression import solve


def auxiliary_models(model: Model, term: int) -> Iterator[Model]:
    """A linear model for each of the term's columns, with the rows, weights and errors of the VIF.

    Its columns keep their places. They are not centred, since a centred product would hold some of
    the column that it is to explain.
    """
    design, root = model.design, root_of(model.geometry.root)
    bare = design_without_rows(design.formula, None, design.columns, model.source)
    uncentred = replace(design, centring=bare.centring, coder=bare.coder)
    if design.absorbed:
        absorbed = design.absorbed.recombined(design.centring.model_root)
        uncentred = replace(uncentred, absorbed=absorbed)
    others = np.setdiff1d(design.fitted, design.spans[term])
    spec = model.spec.linear if model.survey else replace(model.spec.linear, errors=model.errors)
    for target in design.spans[term]:
        places = [*range(len(design.columns)), target]
        outcome = Outcome(Name(design.columns[target].name))
        own = replace(uncentred, outcome=outcome, grain=design.grain[places])
        base = solve(own, Summary(root[:, places]), others, model.geometry.noise[places])
        estimator = replace(LEAST_SQUARES, scores=partial(_scores, model, uncentred, target))
        unfitted = Model(spec, LINEAR, estimator, model.source, model.n, model.missing, base, base)
        unfitted = replace(unfitted, clusters=model.clusters, periods=model.periods)
        yield estimate(replace(unfitted, survey=model.survey))


def _scores(model: Model, uncentred: Design, target: int, auxiliary: Model, batch: Batch) -> Scores:
    block = uncentred.code(batch)
    weights = block.prior
    if model.geometry is not model.base:
        assert model.estimator.scores
        weights = model.estimator.scores(model, batch).weights
    coefficients = -auxiliary.fit.working.estimates
    coefficients[target] = 1
    return Scores(block, weights * block.times(coefficients), weights)

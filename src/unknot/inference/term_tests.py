"""One test for each term: Type II, as R's car::Anova defines it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from unknot.data.variables import Array
from unknot.design.design import assemble
from unknot.formula.syntax import Node
from unknot.formula.terms import Formula
from unknot.inference.distributions import Test
from unknot.inference.statistics import nested_test, wald_test, without
from unknot.models.model import Model, fit_design
from unknot.models.newton import maximise
from unknot.models.rows import weighted_by


def containing(formula: Formula) -> list[list[int]]:
    """For each term, the interactions that hold all its parts. I(x^2) does not contain x."""
    holding: defaultdict[Node, set[int]] = defaultdict(set)
    for at, term in enumerate(formula.terms):
        for part in term.parts:
            holding[part].add(at)
    return [
        sorted(set.intersection(*(holding[part] for part in term.parts)) - {at})
        for at, term in enumerate(formula.terms)
    ]


def term_tests(model: Model, terms: Sequence[int]) -> list[Test]:
    """Each term in the model without the interactions that contain it: F, or likelihood ratio.

    Another library's estimates cannot be refitted, so they get Wald's test.
    """
    design, higher = model.design, containing(model.design.formula)

    @cache
    def reduced(dropped: frozenset[int]) -> tuple[float, int]:
        return _deviance_and_rank(model, design.columns_of(sorted(dropped)))

    def test(term: int) -> Test:
        both = [term, *higher[term]]
        usual = design.hierarchy.higher.get(term, []) == higher[term]
        quick = usual and not model.generalized and _separable(model, design.columns_of(both))
        if quick or model.borrowed:
            return wald_test(model, [term])
        (worse, fewer), (better, more) = reduced(frozenset(both)), reduced(frozenset(both[1:]))
        return nested_test(model, worse, better, more - fewer)

    return [test(term) for term in terms]


def _separable(model: Model, columns: Array) -> bool:
    """Whether leaving out these working columns is the same as leaving out the model's own.

    It is not for x beside I(x^2), whose centred square still holds some of x.
    """
    centring, dropped = model.design.centring, set(columns.tolist())
    return dropped.isdisjoint(centring.constant) and all(
        dropped.issuperset(holders[amounts != 0].tolist())
        for at, holders, amounts in centring.additions
        if at in dropped
    )


def _deviance_and_rank(model: Model, dropped: Array) -> tuple[float, int]:
    if len(dropped) == len(model.design.fitted):
        return model.likelihood.null_deviance, 0
    if not _separable(model, dropped):
        smaller = _recoded(model, dropped)
    elif len(dropped) and (deviance := _nearby_deviance(model, dropped)) is not None:
        return deviance, model.rank - len(dropped)
    else:
        smaller = without(model, dropped)
    return smaller.likelihood.deviance, smaller.rank


def _nearby_deviance(model: Model, dropped: Array) -> float | None:
    """Climb from where the full fit's curvature puts the smaller peak, to spare most passes."""
    if not model.generalized or not model.converged or len(model.base.repeated):
        return None
    working, problem = model.fit.working, model.problem
    held = replace(problem, held=np.eye(len(working.estimates))[dropped])
    start = held.towards(model.fit, working.estimates, 0)[0]
    start[dropped] = 0
    smaller = replace(problem, columns=np.setdiff1d(problem.columns, dropped))
    peak = maximise(smaller, start, iterations=8)
    gain = 2 * (model.likelihood.kernel - peak.kernel)
    return model.likelihood.deviance + gain if peak.converged else None


def _recoded(model: Model, dropped: Array) -> Model:
    """The model with fewer of its own columns, centred afresh, on the same rows."""
    design, source = weighted_by(model, lambda batch: 1)
    assert design.outcome
    formula, outcome = design.formula, replace(design.outcome, centre=0)
    columns = tuple(column for at, column in enumerate(design.columns) if at not in dropped)
    smaller = assemble(formula, outcome, columns, design.factors, design.learnt, source)
    return fit_design(smaller, source)

"""Subsets whose columns are not among the full model's, because R would code them another way."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from unknot.design.columns import CONSTANT, lay_out
from unknot.design.design import Design, assemble
from unknot.engine.rank import noise_of, regress
from unknot.engine.summary import Summary
from unknot.engine.triangular import root_of
from unknot.formula.update import with_terms
from unknot.models.fitting import refit_design
from unknot.models.model import Model
from unknot.models.submodels import refit
from unknot.models.subsets.trials import Terms, Trial


def may_recode(design: Design) -> bool:
    """Whether a term's working columns can depend on a term that is free to leave.

    Without an intercept the first factor stands in for it. In x:g + x:h, h has contrasts only
    while x:g is there. And a product is centred only while other columns make up the difference.
    """
    formula, lower = design.formula, design.hierarchy.lower
    if design.factors and not formula.intercept:
        return True
    shapes = {frozenset(term.parts) for term in formula.terms}
    for shape in (each for each in shapes if len(each) > 1):
        for rest in (shape - {part} for part in shape if part in design.factors):
            if rest not in shapes and any(rest < each and not shape <= each for each in shapes):
                return True
    owners = [column.term for column in design.columns]
    return any(
        owners[at] not in (-1, owners[holder], *lower.get(owners[holder], ()))
        for at, holders, _ in design.centring.additions
        for holder in holders
    )


def recoded(model: Model) -> Callable[[Terms], Trial]:
    """The fit of any subset as its own formula would code it."""
    return partial(_refitted, model) if model.generalized else _from_every_level(model)


def _refitted(model: Model, terms: Terms) -> Trial:
    if not (terms or model.design.formula.intercept):
        return Trial(model.null_deviance, 0)
    fitted = refit(model, with_terms(model.design.formula, terms))
    return Trial(fitted.deviance, fitted.rank)


def _from_every_level(model: Model) -> Callable[[Terms], Trial]:
    """One summary with a column for every level in every term holds all possible codings."""
    design, formula = model.design, model.design.formula
    columns = [CONSTANT]
    for at, term in enumerate(formula.terms):
        alone = lay_out(replace(formula, terms=(term,), intercept=False), design.factors)
        columns += [replace(column, term=at) for column in alone[1:]]
    learnt = design.factors, design.learnt, model.source
    wide = assemble(replace(formula, intercept=True), design.outcome, tuple(columns), *learnt)
    assert wide.outcome
    root = refit_design(model, wide, model.source).base.root.copy()
    root[:, -1] += wide.outcome.centre * root[:, 0]
    summary = Summary(root_of(root))
    noise = noise_of(summary, wide.grain, centred=True)
    places = {(column.cell, column.powers): at for at, column in enumerate(columns)}

    def trial(terms: Terms) -> Trial:
        coded = lay_out(with_terms(formula, terms), design.factors)[not formula.intercept :]
        wanted = np.array([places[column.cell, column.powers] for column in coded], int)
        found = regress(summary, wanted, noise)
        return Trial(found.rss, found.rank)

    return trial

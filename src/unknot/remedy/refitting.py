"""A model with fewer terms, from its summary where that is enough."""

from collections.abc import Sequence
from dataclasses import replace

from unknot.data.formats.frames import from_mapping
from unknot.design.columns import CONSTANT, lay_out
from unknot.design.design import Design, assemble
from unknot.engine.summary import Summary
from unknot.engine.triangular import root_of
from unknot.formula.update import respelt
from unknot.models.model import Model, linear_likelihood
from unknot.models.regression import solve
from unknot.models.submodels import fit_in_place_of, same_rows


def keeping(model: Model, terms: Sequence[int]) -> Model:
    """The model of some of its terms. A linear one seldom needs a pass over the rows."""
    old = model.design
    if len(terms) == len(old.spans):
        return model
    design, places = _narrowed(model, terms), [0, *old.columns_of(terms).tolist()]
    source = same_rows(model, design.formula)
    # Without an intercept or a main effect, what is left may be coded in another way.
    alike = [(old.columns[at].name, old.centring.centred[at]) for at in places] == [
        (column.name, bases)
        for column, bases in zip(design.columns, design.centring.centred, strict=True)
    ] and bool(design.centring.constant) == bool(old.centring.constant)
    if model.generalized or not alike:
        return fit_in_place_of(model, design, source)
    base = solve(design, Summary(root_of(model.base.summary.root[:, [*places, -1]])))
    smaller = replace(model, source=source, base=base, fit=base)
    if design.outcome is None:
        return smaller
    return replace(smaller, likelihood=linear_likelihood(smaller))


def _narrowed(model: Model, terms: Sequence[int]) -> Design:
    old, source = model.design, model.source
    formula = respelt(old.formula, [old.formula.terms[at] for at in terms])
    if any(old.formula.terms[at].stata and at not in old.hierarchy.lower for at in terms):
        # Written out with R's colon, such a term would gain a column.
        gone = (term.name for term in old.formula.terms if term not in formula.terms)
        formula = replace(formula, text=" - ".join([old.formula.text, *gone]))
    factors = {part: factor for part, factor in old.factors.items() if part in formula.parts}
    if model.imported:  # Its columns arrived already coded.
        spans = enumerate(old.spans[term] for term in terms)
        columns = (CONSTANT, *(replace(old.columns[at], term=n) for n, s in spans for at in s))
    else:
        columns = lay_out(formula, factors)
    if not source.has_rows:  # A matrix is summed about zero.
        source = from_mapping({name: [0.0] for name in formula.variables})
    outcome = old.outcome and replace(old.outcome, centre=0.0)
    return assemble(formula, outcome, columns, factors, old.learnt, source, old.magnitudes)

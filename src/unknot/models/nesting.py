"""Whether one model is a special case of another."""

from dataclasses import replace

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.engine.block import DesignBlock
from unknot.engine.passes import Rows
from unknot.engine.rank import noise_of, regress
from unknot.engine.summary import Sums, summarise
from unknot.formula.syntax import Call, Node
from unknot.models.model import Model
from unknot.models.submodels import refit
from unknot.models.theta import deviance_beside


def is_nested(smaller: Model, larger: Model) -> bool:
    """Whether the larger can give every linear predictor that the smaller can.

    So x is within poly(x, 2), a dose within factor(dose), a total within its parts, and offset(x)
    within x. The rows are read only where neither the names nor the deviances settle it.
    """
    if not same_effects(smaller, larger):
        return _adds_no_rank(smaller, larger)
    offsets = {*smaller.design.formula.offsets} == {*larger.design.formula.offsets}
    if offsets and _columns(smaller) <= _columns(larger):
        return True
    fits_better = deviance_beside(smaller, larger) + 1e-5 * smaller.null_deviance < larger.deviance
    if fits_better and not larger.penalty:
        return False
    return smaller.source.has_rows and embedding(smaller, larger) is not None


def same_strata(one: Model, other: Model) -> bool:
    """Only then do two partial likelihoods compare each event with the same rows."""
    return {*stratified_by(one)} == {*stratified_by(other)}


def stratified_by(model: Model) -> list[Node]:
    calls = (each for each in model.design.formula.strata if isinstance(each, Call))
    return [argument for each in calls for _, argument in each.arguments]


def same_effects(one: Model, other: Model) -> bool:
    """Whether they absorb the same fixed effects. Only then do their blocks share a basis."""
    return _effects(one) == _effects(other)


def _effects(model: Model) -> set[frozenset[Node]]:
    return {frozenset(term.parts) for term in model.design.formula.absorbed}


def _adds_no_rank(smaller: Model, larger: Model) -> bool:
    inner, outer = smaller.design.formula, larger.design.formula
    if {*inner.offsets} != {*outer.offsets}:
        return False
    if _effects(smaller) <= _effects(larger) and _columns(smaller) <= _columns(larger):
        return True
    terms = sorted(dict.fromkeys(outer.terms + inner.terms), key=lambda term: len(term.parts))
    absorbed = tuple(dict.fromkeys(outer.absorbed + inner.absorbed))
    both = replace(outer, terms=tuple(terms), intercept=True, absorbed=absorbed)
    return refit(larger, both).rank == larger.rank


def _columns(model: Model) -> set[object]:
    columns = (model.design.columns[at] for at in model.design.fitted)
    return {
        (frozenset((factor.node, level) for factor, level in column.cell), column.powers)
        for column in columns
    }


def embedding(smaller: Model, larger: Model) -> Array | None:
    """The smaller's independent columns, and then the gap between the offsets, as weights on the
    larger's working columns. None if some are no such sum."""
    inner, outer = smaller.design, larger.design
    kept = np.flatnonzero(smaller.base.working.kept)
    start = len(outer.columns)
    width = start + len(kept) + 2

    def code(batch: Batch) -> tuple[DesignBlock, Sums]:
        one, other = outer.code(batch), inner.code(batch)
        dense = np.zeros((len(batch), width), order="F")
        dense[:, :start] = one.full()[:, :-1]
        dense[:, start:-2] = other.full()[:, kept]
        dense[:, -2] = other.offset - one.offset
        dense[~one.used] = 0  # The smaller formula alone may have a use for such rows.
        both = DesignBlock(dense, np.arange(width), (), one.used, None, 0.0)
        return both.weighted(one.weights), {}

    rows = Rows(larger.source, outer.formula.variables, width).also(inner.formula.variables)
    summary, _ = summarise(rows, code)
    added = np.arange(start, width - 1)
    # Each offset holds the outcome's absorbed effects, so they differ by its rounding at least.
    gap = outer.grain[-1] if outer.absorbed else 0
    grain = np.concatenate([outer.grain[:-1], inner.grain[kept], [gap, 0]])
    noise = noise_of(summary, grain, bool(outer.centring.constant))
    found = regress(summary, np.append(outer.fitted, added), noise)
    if found.kept[len(outer.fitted) :].any():
        return None
    weights = np.zeros((start, len(added)))
    weights[outer.fitted] = -found.relations[: len(outer.fitted), -len(added) :]
    return weights

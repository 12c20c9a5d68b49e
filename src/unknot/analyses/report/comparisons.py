"""What Table 2 compares for each predictor, before anything is estimated.

A term that stands alone is read from its coefficients. A variable in a curve or an interaction has
no one coefficient, so it gets contrasts at values that are common in the data.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np

from unknot.contrasts.predictors import Predictor, ReferenceGrid, is_linear_in, stratifies
from unknot.contrasts.slopes import Effect, Point
from unknot.design.design import Design
from unknot.errors import InputError
from unknot.formula.functions import BASES
from unknot.formula.syntax import Call, walk
from unknot.output.cells import decimals_for

_SPLINES_OF_OTHERS = "bs(", "cr(", "cc(", "te("
"""Another library's terms arrive coded, with only their names."""
_QUARTILES = 0.25, 0.5, 0.75
_ALONG_A_CURVE = 0.1, 0.25, 0.75, 0.9
_FEW_VALUES = 5
_MOST_POINTS = 8
_MOST_CONTRASTS = 30


class Contrasts(NamedTuple):
    """Each of a variable's effects, at each point."""

    effects: list[Effect]
    points: list[Point]
    """Values of the variables that it interacts with."""
    terms: list[int]
    """Those of the crude model: the variable and what it interacts with, and nothing else."""

    @property
    def of(self) -> Predictor:
        return self.effects[0].of

    @property
    def curved(self) -> bool:
        return self.of.continuous and not self.effects[0].linear


def is_basis(design: Design, term: int) -> bool:
    if design.names[term].startswith(_SPLINES_OF_OTHERS):
        return True
    nodes = (node for part in design.formula.terms[term].parts for node in walk(part))
    return any(isinstance(node, Call) and node.function in BASES for node in nodes)


def is_interaction(design: Design, term: int) -> bool:
    """Whether a term's test is of effects that differ. In `g + g:x` it is of x having any."""
    formula = design.formula
    known = {frozenset(each.parts) for each in formula.terms} | {frozenset(formula.strata)}
    parts = frozenset(formula.terms[term].parts)
    return len(design.term_variables[term]) > 1 and all(parts - {each} in known for each in parts)


def in_bases(design: Design) -> list[str]:
    return list(design.variables_of(at for at in range(len(design.spans)) if is_basis(design, at)))


def entangled(design: Design) -> set[int]:
    """The terms whose coefficients are not, each by itself, the effect of anything."""
    names = design.term_variables
    uses: Counter[tuple[str, ...]] = Counter(each for each in names if len(each) == 1)
    found = {
        at
        for at, term in enumerate(design.formula.terms)
        if len(term.parts) > 1
        or at in design.hierarchy.related
        or uses[names[at]] > 1
        or is_basis(design, at)
    }
    while more := {*design.terms_with(design.variables_of(found))} - found:
        found |= more
    return found


def contrasts_of(
    grid: ReferenceGrid, predictor: Callable[[str], Predictor], name: str, per: Mapping[str, float]
) -> Contrasts | None:
    """None for a variable that only sets the strata. It raises InputError if it cannot be set."""
    design = grid.model.design
    of = predictor(name)
    if stratifies(design, of):
        return None
    terms = design.terms_with([name])
    together = design.variables_of(terms)
    linear = is_linear_in(design, name, terms)
    if of.continuous and not linear:
        reference, *others = _along(of, per.get(name))
    else:
        reference, *others = of.defaults
    effects = [Effect(grid, of, linear, (reference, other)) for other in others]
    if linear and not of.levels and (of.continuous or name in per):
        effects = [Effect(grid, of, linear)]
    points = list(_points([predictor(each) for each in together if each != name]))
    if not 0 < len(effects) * len(points) <= _MOST_CONTRASTS:
        raise InputError(f"{name} has no effect, or too many to list.")
    own = [at for at, names in enumerate(design.term_variables) if {*names} <= {*together}]
    return Contrasts(effects, points, own)


def _along(of: Predictor, step: float | None) -> list[float]:
    """The median and then values on each side: steps from it, or else percentiles."""
    (median,) = _quantiles(of, [0.5])
    low, high = of.range
    steps = [median + count * step for count in (-2, -1, 1, 2)] if step else []
    others = [value for value in steps if low <= value <= high] or _usual(of, _ALONG_A_CURVE)
    return [median, *(value for value in others if value != median)]


def _points(moderators: Sequence[Predictor]) -> Iterator[Point]:
    """Every combination or, if those are many, one variable at a time with the others typical."""
    values = [_usual(each, _QUARTILES) for each in moderators]
    if prod(map(len, values)) <= _MOST_POINTS or len(values) == 1:
        yield from (dict(zip(moderators, each, strict=True)) for each in product(*values))
        return
    typical = {m: _quantiles(m, [0.5])[0] if m.continuous else m.typical for m in moderators}
    yield typical
    for each, own in zip(moderators, values, strict=True):
        yield from (typical | {each: value} for value in own if value != typical[each])


def _usual(of: Predictor, shares: Sequence[float]) -> list[float]:
    if not of.continuous:
        return list(of.defaults)
    if len(distinct := np.unique(of.observed)) <= _FEW_VALUES:
        return distinct.tolist()
    if len(found := _quantiles(of, shares)) > 1:
        return found
    rest = of.observed[of.observed != np.median(of.observed)]  # Most rows share one value.
    return sorted({*found, float(np.quantile(rest, 0.5, method="nearest"))})


def _quantiles(of: Predictor, shares: Sequence[float]) -> list[float]:
    """Rounded as a paper would have them, so that a contrast is at exactly the value shown."""
    low, high, *values = np.quantile(of.observed, [0.1, 0.9, *shares], method="nearest")
    decimals = decimals_for(high - low or np.ptp(of.range))
    inside = (round(v, decimals) if _is_within(of, round(v, decimals)) else v for v in values)
    return sorted({float(value) for value in inside})


def _is_within(of: Predictor, value: float) -> bool:
    return of.range[0] <= value <= of.range[1]

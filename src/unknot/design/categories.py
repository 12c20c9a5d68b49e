"""An outcome of three categories or more: whether they are ordered, and whether each has rows."""

import re
from dataclasses import replace

from unknot import limits
from unknot.data.source import Source
from unknot.data.variables import Labels
from unknot.design.factors import Factor, unwrapped, wrappers
from unknot.errors import InputError
from unknot.formula.functions import options
from unknot.formula.syntax import Constant, Name, Node
from unknot.output.words import listed

_NUMBERED = re.compile(r"\s*(-?\d+(?:\.\d+)?)")


def is_ordered(node: Node, source: Source) -> bool:
    """Whether the data or the formula declare it to be."""
    stored = _stored(node, source)
    return any(each.function == "ordered" for each in wrappers(node)) or bool(
        stored and stored.ordered
    )


def in_order(factor: Factor, source: Source) -> Factor:
    """Text has an order only if one is given, or its levels are numbered. The alphabet is none."""
    stored = _stored(factor.node, source)
    is_listed = any("levels" in options(each) for each in wrappers(factor.node))
    if stored is None or _has_order(stored) or is_listed or len(factor.levels) < 3:
        return factor
    found = map(_NUMBERED.match, factor.levels)
    places = {float(number[1]): at for at, number in enumerate(found) if number}
    if len(places) < len(factor.levels):
        shown = ", ".join(str(Constant(level)) for level in factor.levels[:12])
        raise InputError(
            f"The levels of {factor.title} have no stated order. Give it, lowest first: put them "
            f"in order in ordered({unwrapped(factor.node)}, levels = c({shown}))."
        )
    order = [places[number] for number in sorted(places)]
    levels, names = (tuple(each[at] for at in order) for each in (factor.levels, factor.names))
    return replace(factor, levels=levels, names=names)


def _has_order(stored: Labels) -> bool:
    """pandas sorts the categories of text by the alphabet, unless it is told their order."""
    is_chosen = stored.declared and list(stored.levels) != sorted(stored.levels)
    return is_chosen or stored.ordered or stored.numbers is not None


def check_categories(factor: Factor, source: Source, ordered: bool) -> None:
    count = len(factor.levels)
    if count > (most := limits.ORDERED_CATEGORIES if ordered else limits.UNORDERED_CATEGORIES):
        raise InputError(
            f"The outcome {factor.node} has {count:,} different values "
            f"({', '.join(factor.names[:4])}, ...), and the limit is {most:,} categories. Group "
            f"them or, if they are measurements, fit a linear model of as.numeric({factor.node})."
        )
    stored = _stored(factor.node, source)
    declared = stored.levels if stored and stored.declared and not wrappers(factor.node) else ()
    if empty := [f"'{level}'" for level in declared if level not in factor.levels]:
        raise InputError(
            f"No row that is used has {factor.node} = {listed(empty, 'or', most=6)}, and an "
            f"empty category cannot be modelled. To do without it, write factor({factor.node})."
        )


def _stored(node: Node, source: Source) -> Labels | None:
    """The labels of the column that the outcome is, under any calls such as `factor`."""
    inner = unwrapped(node)
    values = source.variable(inner.name).values if isinstance(inner, Name) else None
    return values if isinstance(values, Labels) else None

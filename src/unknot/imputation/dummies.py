"""A factor that `dummies` makes of several columns, which are imputed one by one."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product

import numpy as np

from unknot.data.source import Source
from unknot.data.variables import Array, gaps
from unknot.formula.syntax import Call, Name, Node, call, names_in, walk
from unknot.formula.terms import Formula
from unknot.imputation.table import values_of


def with_dummies_apart(formula: Formula, absent: Mapping[str, Array]) -> Formula:
    def apart(part: Node) -> list[Node]:
        names = [name for each in _sets(part, absent) for name in each]
        return [call("factor", Name(name)) for name in names] or [part]

    terms = (
        replace(term, parts=parts)
        for term in formula.terms
        for parts in product(*map(apart, term.parts))
    )
    return replace(formula, terms=tuple(terms))


def keep_exclusive(
    formula: Formula,
    source: Source,
    absent: Mapping[str, Array],
    drawn: Mapping[str, Array],
    random: np.random.Generator,
) -> None:
    """Where a row would be in two categories, keep the one that is observed, or else either."""
    for names in (each for part in formula.parts for each in _sets(part, absent)):
        taken = np.zeros(source.height, bool)
        for name in names:
            ones = values_of(source.variable(name), source.height) == 1
            taken |= ones & ~gaps(source.whole[name])
        for name in random.permutation([name for name in names if name in absent]):
            drawn[name][taken[absent[name]]] = 0
            taken[absent[name]] |= drawn[name] == 1


def _sets(part: Node, absent: Mapping[str, Array]) -> Iterator[tuple[str, ...]]:
    for node in walk(part):
        is_dummies = isinstance(node, Call) and node.function == "dummies"
        if is_dummies and absent.keys() & names_in(node):
            yield names_in(node)

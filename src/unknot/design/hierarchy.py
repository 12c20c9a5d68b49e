"""Which terms are lower-order relatives of which: x and g of x:g, and x of I(x^2)."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from unknot.formula.powers import powers
from unknot.formula.syntax import Name, Node
from unknot.formula.terms import Formula


@dataclass(frozen=True)
class Hierarchy:
    """Terms by position. One with no relatives appears in neither mapping."""

    lower: dict[int, list[int]]
    higher: dict[int, list[int]]

    @cached_property
    def related(self) -> set[int]:
        return self.lower.keys() | self.higher.keys()

    def with_higher(self, terms: Iterable[int]) -> list[int]:
        """Some terms with their higher-order relatives, which must leave a model when they do."""
        return sorted({at for term in terms for at in (term, *self.higher.get(term, ()))})


def find_hierarchy(formula: Formula, factors: Container[Node]) -> Hierarchy:
    stored = dict(formula.stored)
    plain = all(len(term.parts) == 1 and isinstance(term.parts[0], Name) for term in formula.terms)
    if plain and not stored:
        return Hierarchy({}, {})
    shapes: list[Counter[Node]] = [Counter() for _ in formula.terms]
    for shape, term in zip(shapes, formula.terms, strict=True):
        for part in term.parts:
            shape.update(
                [part] if part in factors else powers(stored.get(part, part), loosely=True)
            )
    lower, higher = defaultdict[int, list[int]](list), defaultdict[int, list[int]](list)
    for at, others in enumerate(_supersets(shapes)):
        for other in others:
            if shapes[at] < shapes[other]:
                lower[other].append(at)
                higher[at].append(other)
    return Hierarchy(dict(lower), dict(higher))


def find_containing(formula: Formula) -> list[list[int]]:
    """For each term, the interactions that hold all its parts. I(x^2) does not contain x."""
    return _supersets([term.parts for term in formula.terms])


def _supersets(groups: Sequence[Iterable[Node]]) -> list[list[int]]:
    """For each group, the others that hold all its members."""
    holding: defaultdict[Node, set[int]] = defaultdict(set)
    for at, group in enumerate(groups):
        for member in group:
            holding[member].add(at)
    return [
        sorted(set.intersection(*(holding[member] for member in group)) - {at})
        for at, group in enumerate(groups)
    ]

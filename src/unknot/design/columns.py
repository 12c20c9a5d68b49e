"""The columns of each term, coded and named as by R's `model.matrix`."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import NamedTuple

from unknot import limits
from unknot.design.factors import Factor
from unknot.design.transforms import width
from unknot.errors import InputError
from unknot.formula.functions import BASES, options, subject
from unknot.formula.powers import powers
from unknot.formula.syntax import Call, Name, Node
from unknot.formula.terms import Formula, Term


class Base(NamedTuple):
    """A number for each row: an expression, or one column of `poly` or `ns`."""

    node: Node
    column: int | None = None


class Part(NamedTuple):
    """One of the things multiplied in a column: a number, or a level against any reference."""

    title: str
    level: str | None = None
    reference: str | None = None


Cell = frozenset[tuple[Factor, int]]
Powers = frozenset[tuple[Base, int]]


@dataclass(frozen=True)
class Column:
    """A product of powers in the rows that have the levels in `cell`, and zero in the others."""

    name: str
    label: str
    """The name for people, which shows the reference level."""
    term: int
    cell: Cell = frozenset()
    powers: Powers = frozenset()
    parts: frozenset[Part] = frozenset()
    """Empty if it is a single number."""
    alias: str = ""
    """Another library's name for it."""

    @property
    def key(self) -> frozenset[Part]:
        """What it shares with the same column of another design, in which a:b may be b:a."""
        return self.parts or frozenset({Part(self.label)})

    @property
    def degree(self) -> int:
        return sum(power for _, power in self.powers)


CONSTANT = Column("(Intercept)", "(Intercept)", -1)


def lay_out(formula: Formula, factors: Mapping[Node, Factor]) -> tuple[Column, ...]:
    """The constant, whether or not the model has an intercept, and then each term's columns."""
    columns = [CONSTANT]
    margins = {frozenset(term.parts) for term in formula.terms if factors}
    if formula.intercept:
        margins.add(frozenset())
    for at, (term, contrasted) in enumerate(_contrasts(formula, factors)):
        choices = [_choices(part, at, factors.get(part), part in contrasted) for part in term.parts]
        if len(columns) + prod(map(len, choices)) > limits.COLUMNS + 1:
            raise InputError(
                f"With {term.name}, the model has more than {limits.COLUMNS:,} columns, which is "
                "the limit. Group rare levels, or use fewer terms."
            )
        if len(choices) == 1:
            columns += choices[0]
            continue
        made = [_product(at, pieces[::-1]) for pieces in product(*choices[::-1])]
        numeric = frozenset(part for part in term.parts if part not in factors)
        if term.stata and not contrasted and numeric in margins and len(numeric) < len(term.parts):
            made = [column for column in made if any(level for _, level in column.cell)]
        columns += made
    return tuple(columns)


def _contrasts(formula: Formula, factors: Mapping[Node, Factor]) -> list[tuple[Term, set[Node]]]:
    """R's rule: a factor loses its first level where the rest of its term is in an earlier one."""
    if not factors:
        return [(term, set()) for term in formula.terms]
    holding: defaultdict[Node, set[int]] = defaultdict(set)
    coded = []
    stands_for_intercept = not formula.intercept
    for at, term in enumerate(formula.terms):
        contrasted = set()
        for part in (part for part in term.parts if part in factors):
            rest = [holding[other] for other in term.parts if other != part]
            if stands_for_intercept:
                stands_for_intercept = False
            elif not rest or set.intersection(*rest):
                contrasted.add(part)
        coded.append((term, contrasted))
        for part in term.parts:
            holding[part].add(at)
    return coded


def _choices(part: Node, term: int, factor: Factor | None, contrasted: bool) -> list[Column]:
    name = str(part)
    if factor is not None:
        # A factor of one level keeps its column, so that it is reported as the constant it is.
        first = int(contrasted and len(factor.names) > 1)
        reference = factor.names[0] if first else None
        return [_dummy(factor, at, term, reference) for at in range(first, len(factor.names))]
    if isinstance(part, Name):
        return [Column(name, part.name, term, powers=frozenset({(Base(part), 1)}))]
    if not (isinstance(part, Call) and part.function in BASES):
        return [Column(name, name, term, powers=_powers(part, 1))]
    size = width(part)
    raw = options(part).get("raw")
    return [
        Column(
            name + suffix,
            f"{name} {suffix}".strip(),
            term,
            powers=_powers(subject(part), at + 1) if raw else frozenset({(Base(part, at), 1)}),
        )
        for at, suffix in enumerate(map(str, range(1, size + 1)) if size > 1 else [""])
    ]


def _dummy(factor: Factor, at: int, term: int, reference: str | None) -> Column:
    level = factor.names[at]
    against = "" if reference is None else f" vs {reference}"
    return Column(
        f"{factor.node}{level}",
        f"{factor.title}: {level}{against}",
        term,
        frozenset({(factor, at)}),
        parts=frozenset({Part(factor.title, level, reference)}),
    )


def _powers(node: Node, times: int) -> Powers:
    return frozenset((Base(base), power * times) for base, power in powers(node).items())


def _product(term: int, pieces: tuple[Column, ...]) -> Column:
    total: defaultdict[Base, int] = defaultdict(int)
    for piece in pieces:
        for base, power in piece.powers:
            total[base] += power
    return Column(
        ":".join(piece.name for piece in pieces),
        " × ".join(f"({piece.label})" if piece.cell else piece.label for piece in pieces),
        term,
        frozenset().union(*(piece.cell for piece in pieces)),
        frozenset(total.items()),
        frozenset().union(*(piece.key for piece in pieces)),
    )

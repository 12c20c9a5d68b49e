"""The algebra of terms: from a formula's tree to its outcome, terms and offsets."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from operator import or_

import numpy as np

from unknot import limits
from unknot.errors import InputError
from unknot.formula.grammar import parse
from unknot.formula.names import bind, bind_stata, shadowed, unquoted_name
from unknot.formula.syntax import Call, Chain, Constant, Name, Node, Unary, call, names_in
from unknot.sources.source import Source
from unknot.sources.variables import Array, Labels

_ROW_LABEL = re.compile(r"(?i:(.*[ _.])?id|row[ _.]?names?|index|unnamed: 0)|.*[a-z]I[Dd]")


@dataclass(frozen=True)
class Term:
    """One part, such as `x` or `log(x)`, or the interaction of several."""

    parts: tuple[Node, ...]
    stata: bool = False
    """Whether it was written with #, which leaves out a base cell where R's : would not."""

    @cached_property
    def name(self) -> str:
        return ":".join(map(str, self.parts))


@dataclass(frozen=True)
class Formula:
    outcome: Node | None
    terms: tuple[Term, ...]
    intercept: bool = True
    offsets: tuple[Node, ...] = ()
    weights: str | None = None
    notes: tuple[str, ...] = ()
    text: str = ""
    """As it was typed."""

    @cached_property
    def parts(self) -> tuple[Node, ...]:
        return tuple(dict.fromkeys(part for term in self.terms for part in term.parts))

    @cached_property
    def expressions(self) -> tuple[Node, ...]:
        """Everything that is computed from a row."""
        outcome = () if self.outcome is None else (self.outcome,)
        weights = () if self.weights is None else (Name(self.weights),)
        return (*outcome, *self.parts, *self.offsets, *weights)

    @cached_property
    def variables(self) -> tuple[str, ...]:
        return names_in(*self.expressions)

    def __str__(self) -> str:
        right = " + ".join([*(term.name for term in self.terms), *map(str, self.offsets)]) or "1"
        left = "" if self.outcome is None else f"{self.outcome} "
        return f"{left}~ {right}{'' if self.intercept else ' - 1'}"


def read_formula(text: str | None, source: Source, weights: str | None = None) -> Formula:
    """A formula bound to a source. With no text, every column is a predictor."""
    text = "~ ." if text is None else text
    if not isinstance(text, str):
        raise InputError(f'The formula must be text, such as "y ~ a + b", not {text!r}.')
    if not isinstance(weights, str | None):
        raise InputError("weights must be the name of a column. Add the weights to the data.")
    # `IL-1` would otherwise pass as IL without an intercept.
    if error := unquoted_name(text, source, containing="-"):
        raise error
    try:
        formula = _formula(*parse(text), source, source.find(weights) if weights else None)
        return replace(formula, text=text.strip())
    except InputError as error:
        raise unquoted_name(text, source) or error from None


def _formula(left: Node | None, right: Node, source: Source, weights: str | None) -> Formula:
    if isinstance(left, Chain) and left.operators[0] in "+-*/":
        raise InputError(f"There can be one outcome only. To compute it, write I({left}).")
    outcome = None if left is None else bind(left, source, nested=True)
    algebra = _Algebra(source, {*(names_in(outcome) if outcome else ()), weights})
    masks = sorted(algebra.expand(right), key=int.bit_count)
    parts = list(algebra.bits)
    terms = [Term(tuple(parts[at] for at in _bits(mask)), mask in algebra.stata) for mask in masks]

    used = {part for term in terms for part in term.parts}
    implied = [part for part in parts if part in used and part not in algebra.written]
    left_out, notes = _unusable(names_in(*implied), source)
    offsets = [part for part in parts if isinstance(part, Call) and part.function == "offset"]
    if outcome in used:
        raise InputError(f"{outcome} is both the outcome and a predictor.")
    if implied and weights:
        notes.append(f"'.' leaves out '{weights}', which holds the weights.")
    notes += shadowed(names_in(*algebra.written), source)
    kept = tuple(term for term in terms if left_out.isdisjoint(term.parts))
    return Formula(outcome, kept, algebra.intercept, tuple(offsets), weights, tuple(notes))


def _unusable(names: tuple[str, ...], source: Source) -> tuple[set[Node], list[str]]:
    """Of the columns that '.' brings in, those that are empty or label the rows, with notes."""
    left_out: set[Node] = set()
    notes = []
    sample = source.sample(32).span
    for name, variable in zip(names, source.variables(names), strict=True):
        values = variable.values
        if source.height and source.has_rows and _is_empty(values[sample]) and _is_empty(values[:]):
            left_out.add(Name(name))
            notes.append(f"'.' leaves out '{name}', which has no values.")
        elif not isinstance(values, Labels):
            if _ROW_LABEL.fullmatch(name):
                notes.append(f"'{name}' is a predictor. If it labels rows, add '- {Name(name)}'.")
        elif len(values.levels) > 4 and not variable.doubt:
            counts = np.bincount(values.codes[values.codes >= 0], minlength=1)
            distinct = np.count_nonzero(counts)
            if distinct > max(4, counts.sum() / 2) or (
                distinct > 20 and _ROW_LABEL.fullmatch(name)
            ):
                left_out.add(Name(name))
                notes.append(
                    f"'.' leaves out '{name}', which looks like an identifier "
                    f"({distinct:,} different values in {counts.sum():,} rows)."
                )
    return left_out, notes


def _is_empty(values: Array | Labels) -> bool:
    return bool((values.codes < 0 if isinstance(values, Labels) else np.isnan(values)).all())


_Terms = dict[int, None]
"""An ordered set of terms, each a bit mask of its parts."""


@dataclass
class _Algebra:
    source: Source
    not_in_dot: set[str | None]
    bits: dict[Node, int] = field(default_factory=dict)
    written: set[Node] = field(default_factory=set)
    stata: set[int] = field(default_factory=set)
    intercept: bool = True
    work: int = 0
    """Terms met so far, repeats included."""

    def expand(self, node: Node, adding: bool = True, crossed: bool = False) -> _Terms:
        match node:
            case Call(".", ()):
                return self._dot()
            case Name(name):
                return self._part(bind_stata(name, self.source, crossed))
            case Constant(float(value)) if value in (0, 1):
                self.intercept = adding == (value == 1)
                return {}
            case Call("offset"):
                self._part(bind(node, self.source))
                return {}
            case Call():
                return self._part(bind(node, self.source))
            case Unary("(" | "+", inner):
                return self.expand(inner, adding, crossed)
            case Unary("-", inner):
                self.expand(inner, not adding)
                return {}
            case Chain((base, Constant(float(power))), ("^",)) if power >= 1 and power % 1 == 0:
                return self._power(node, self.expand(base, adding, crossed), power)
            case Chain(_, ("+" | "-" | "*" | "/" | ":" | "#" | "##" | "%in%", *_)):
                return self._chain(node, adding, crossed)
            case Chain(_, ("|", *_)):
                raise InputError(f"Random effects such as ({node}) cannot be fitted.")
        hint = (
            "" if isinstance(node, Constant) else f" To compute it from each row, write I({node})."
        )
        raise InputError(f"{node} cannot be a term of a formula.{hint}")

    def _chain(self, node: Chain, adding: bool, crossed: bool) -> _Terms:
        crossed = crossed or any("#" in operator for operator in node.operators)
        terms = self.expand(node.operands[0], adding, crossed)
        for operator, operand in node.steps:
            right = self.expand(operand, adding != (operator == "-"), crossed)
            if operator == "-":
                for term in right:
                    terms.pop(term, None)
            elif operator == "+":
                terms |= right
            elif operator == "/":
                terms |= self._cross({reduce(or_, terms, 0): None}, right)
            elif operator == "%in%":
                terms = self._cross(terms, {reduce(or_, right, 0): None})
            else:
                products = self._cross(terms, right, stata="#" in operator)
                terms = products if operator in (":", "#") else terms | right | products
            self.work += len(right)
            _check_size(max(len(terms), self.work // 100))
        return terms

    def _power(self, node: Node, base: _Terms, power: float) -> _Terms:
        if len(base) == 1 and power > 1:
            raise InputError(
                f"In a formula, ^ crosses terms, so {node} would add nothing. "
                f"For a power, write I({node})."
            )
        terms = base
        for _ in range(int(min(power, len(base))) - 1):
            terms = self._cross(base, terms)
        return terms

    def _cross(self, left: _Terms, right: _Terms, stata: bool = False) -> _Terms:
        _check_size(len(left) * len(right) // 100)
        products: _Terms = {}
        for one in left:
            products |= dict.fromkeys(
                self._stata_product(one, other) if stata else one | other for other in right
            )
            _check_size(len(products))
        return products

    def _stata_product(self, one: int, other: int) -> int:
        """In Stata c.x#c.x is a square, where R's x:x is only x."""
        parts = list(self.bits)
        powers: dict[Node, float] = {}
        for at in (*_bits(one), *_bits(other)):
            match parts[at]:
                case Call("I", ((_, Chain((Name() as base, Constant(float(power))), ("^",))),)):
                    powers[base] = powers.get(base, 0) + power
                case Name(name) if not isinstance(self.source.variable(name).values, Labels):
                    powers[parts[at]] = powers.get(parts[at], 0) + 1
                case part:
                    powers[part] = 1
        product = 0
        for node, power in powers.items():
            raised = call("I", Chain((node, Constant(float(power))), ("^",)))
            product |= next(iter(self._part(node if power == 1 else raised)))
        self.stata.add(product)
        return product

    def _dot(self) -> _Terms:
        names = [name for name in self.source.names if name not in self.not_in_dot]
        _check_size(len(names))
        return {self._bit(Name(name)): None for name in names}

    def _part(self, node: Node) -> _Terms:
        self.written.add(node)
        return {self._bit(node): None}

    def _bit(self, node: Node) -> int:
        return self.bits.setdefault(node, 1 << len(self.bits))


def _bits(mask: int) -> list[int]:
    places = []
    while mask:
        places.append(mask.bit_length() - 1)
        mask ^= 1 << places[-1]
    return places[::-1]


def _check_size(terms: int) -> None:
    if terms > limits.COLUMNS:
        raise InputError(
            f"The formula expands to more than {limits.COLUMNS:,} terms, which is the limit. "
            "Use fewer predictors, or interactions of a lower order."
        )

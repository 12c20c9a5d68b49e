"""The algebra of terms: what + - : * ^ / and # make of their operands."""

from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import or_

from unknot import limits
from unknot.data.source import Source
from unknot.data.variables import Labels
from unknot.errors import InputError
from unknot.formula.absorbed import refuse_random_effect
from unknot.formula.names import bind, bind_stata
from unknot.formula.syntax import Call, Chain, Constant, Name, Node, Unary, call

_Terms = dict[int, None]
"""An ordered set of terms, each a bit mask of its parts."""


@dataclass
class Algebra:
    source: Source
    not_in_dot: set[str]
    text: str
    """The formula as it was typed."""
    bits: dict[Node, int] = field(default_factory=dict)
    written: set[Node] = field(default_factory=set)
    stata: set[int] = field(default_factory=set)
    with_missing: set[Node] = field(default_factory=set)
    """The variables for which `addNA(.)` has made missing a level."""
    intercept: bool = True
    work: int = 0
    """Terms met so far, repeats included."""
    dotted: bool = False
    absent: _Terms = field(default_factory=dict)
    """Terms that were to be removed, but were not there."""

    def expand(self, node: Node, adding: bool = True, crossed: bool = False) -> _Terms:
        match node:
            case Call(".", ()):
                return self._dot()
            case Call("addNA", ((_, Call(".", ())),)):
                self.with_missing |= self._categorical() - set(self.bits)
                return self._dot()
            case Name(name):
                return self._part(bind_stata(name, self.source, crossed))
            case Constant(float(value)) if value in (0, 1):
                self.intercept = adding == (value == 1)
                return {}
            case Call("offset"):
                self._part(bind(node, self.source))
                return {}
            case Call("strata", (_, _, *_) as arguments):  # Their combinations.
                each = (self.expand(Call("strata", (one,))) for one in arguments)
                return {mask: None for terms in each for mask in terms}
            case Call():
                return self._part(bind(node, self.source))
            case Unary("(" | "+", inner):
                return self.expand(inner, adding, crossed)
            case Unary("-", inner):
                self._remove({}, self.expand(inner, not adding))
                return {}
            case Chain((base, Constant(float(power))), ("^",)) if power >= 1 and power % 1 == 0:
                return self._power(node, self.expand(base, adding, crossed), power)
            case Chain(_, ("+" | "-" | "*" | "/" | ":" | "#" | "##" | "%in%", *_)):
                return self._chain(node, adding, crossed)
            case Chain(_, ("|", *_)):
                refuse_random_effect(node)
        hint = (
            "" if isinstance(node, Constant) else f" To compute it from each row, write I({node})."
        )
        raise InputError(f"{node} cannot be a term of a formula.{hint}")

    def _chain(self, node: Chain, adding: bool, crossed: bool) -> _Terms:
        crossed = crossed or any("#" in operator for operator in node.operators)
        terms = self.expand(node.operands[0], adding, crossed)
        for before, (operator, operand) in zip(node.operands, node.steps, strict=False):
            known = len(self.bits)
            right = self.expand(operand, adding != (operator == "-"), crossed)
            if operator == "-":
                if len(self.bits) > known and not self.dotted:
                    _refuse_range(before, operand, self.text)
                self._remove(terms, right)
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

    def _remove(self, terms: _Terms, unwanted: _Terms) -> None:
        """It does no harm to remove the outcome or the weights, which '.' leaves out anyway."""
        skipped = [self.bits.get(Name(name)) for name in self.not_in_dot if self.dotted]
        for term in unwanted:
            if term in terms:
                del terms[term]
            elif term not in skipped:
                self.absent[term] = None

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
        for at in (*places(one), *places(other)):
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

    @cached_property
    def _in_dot(self) -> list[str]:
        return [name for name in self.source.names if name not in self.not_in_dot]

    def _dot(self) -> _Terms:
        _check_size(len(self._in_dot))
        self.dotted = True
        return {self._bit(Name(name)): None for name in self._in_dot}

    def _categorical(self) -> set[Node]:
        found = zip(map(Name, self._in_dot), self.source.variables(self._in_dot), strict=True)
        return {name for name, each in found if isinstance(each.values, Labels) and not each.doubt}

    def _part(self, node: Node) -> _Terms:
        self.written.add(node)
        return {self._bit(node): None}

    def _bit(self, node: Node) -> int:
        part = call("addNA", node) if node in self.with_missing else node
        return self.bits.setdefault(part, 1 << len(self.bits))


def places(mask: int) -> list[int]:
    places = []
    while mask:
        places.append(mask.bit_length() - 1)
        mask ^= 1 << places[-1]
    return places[::-1]


def _refuse_range(first: Node, last: Node, text: str) -> None:
    """Stata's users mean a range of columns by a-b. With spaces it is R's removal of a term."""
    if isinstance(first, Name) and isinstance(last, Name) and f"{first}-{last}" in text:
        raise InputError(
            f"In a formula '-' removes a term, and {last} is not there to remove. For a range of "
            f"columns, join them all with +, or write '.' for every column. For a difference, "
            f"write I({first} - {last})."
        )


def _check_size(terms: int) -> None:
    if terms > limits.COLUMNS:
        raise InputError(
            f"The formula expands to more than {limits.COLUMNS:,} terms, which is the limit. "
            "Use fewer predictors, or interactions of a lower order."
        )

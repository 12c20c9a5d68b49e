"""A condition on rows, such as `age >= 18 & sex == "F"`, in R's logic of true, false and NA."""

from dataclasses import replace
from datetime import date
from functools import reduce

import numpy as np

from unknot.data.source import Batch, Source
from unknot.data.variables import Array, gaps
from unknot.errors import InputError
from unknot.formula.evaluate import COMPARISONS, numbers
from unknot.formula.functions import LEARNT, as_list, literal
from unknot.formula.grammar import parse
from unknot.formula.names import bind, refuse_unquoted
from unknot.formula.syntax import (
    Call,
    Chain,
    Constant,
    Name,
    Node,
    Unary,
    bare,
    call,
    names_in,
    walk,
)

_UNKNOWN = 0.5
"""Between false and true, so that `&` is the least of its sides and `|` the greatest."""
_ROW = Call("row_number", ())
_EXAMPLE = 'such as age >= 18 & sex == "F"'


def read_condition(text: str, source: Source) -> Node:
    """Bound to the data. Beside what a formula may use, it has `is.na`, `row_number()` and
    dates in quotes.
    """
    refuse_unquoted(text, source, containing="-")
    try:
        left, node = _parsed(text)
        if left is not None or not (names_in(node) or _ROW in walk(node)):
            raise InputError(f"It must be a condition on columns, {_EXAMPLE}.")
        return _bound(node, source)
    except InputError as error:
        refuse_unquoted(text, source)
        raise InputError(f"The subset cannot be read. {error}") from None


def holds(condition: Node, batch: Batch) -> Array:
    """Where it is true, and so neither false nor unknown."""
    with np.errstate(all="ignore"):
        return _truth(condition, batch) == 1


def _parsed(text: str) -> tuple[Node | None, Node]:
    try:
        return parse(text)
    except InputError as error:
        raise InputError(
            f"{error}\nJoin whole comparisons with & or |, as in age > 20 & age < 40. List values "
            'as in site %in% c("A", "B"), and put text and dates in quotes.'
        ) from None


def _bound(node: Node, source: Source) -> Node:
    match bare(node):
        case Unary("!", operand):
            return Unary("!", _bound(operand, source))
        case Chain(operands, ("&" | "|", *_)) as chain:
            return replace(chain, operands=tuple(_bound(each, source) for each in operands))
        case Call("is.na", ((_, Name(name)),)):
            return call("is.na", Name(source.find(name)))
        case Chain((left, right), (operator,)) as chain if left == _ROW:
            given = as_list(literal(right))
            numeric = all(isinstance(each, float) for each in given)
            if not (
                numeric and (operator == "%in%" or (operator in COMPARISONS and len(given) == 1))
            ):
                raise InputError(f"Compare {_ROW} with numbers, as in {_ROW} %in% c(6, 16).")
            return chain
        case Chain((left, right), (operator,)) if operator in (*COMPARISONS, "%in%"):
            if _dates(left, source) == 1 and _dates(right, source) != 1:
                node = Chain((left, _as_days(right, left)), (operator,))
            elif _dates(right, source) == 1 and _dates(left, source) != 1:
                node = Chain((_as_days(left, right), right), (operator,))
            elif (
                operator[0] in "<>" and isinstance(right, Constant) and isinstance(right.value, str)
            ):
                raise InputError(
                    f"{left} does not hold dates, so it cannot be put in order with {right}. "
                    "Convert it to dates, or compare it with a number."
                )
    for each in walk(node):
        if isinstance(each, Call) and each.function in LEARNT:
            raise InputError(f"{each} would depend on the subset itself. Write a number instead.")
    return bind(node, source, nested=True)


def _dates(node: Node, source: Source) -> int:
    """The dates that are added, less those subtracted: 1 for a date, and 0 for a number."""
    match bare(node):
        case Name(name):
            return int(source.variable(source.find(name)).temporal == "date")
        case Chain(operands, ("+" | "-", *_) as operators):
            signs = (-1 if each == "-" else 1 for each in ("+", *operators))
            return sum(s * _dates(each, source) for s, each in zip(signs, operands, strict=True))
    return 0


def _as_days(node: Node, compared: Node) -> Node:
    """What a date is compared with. Without quotes, 2020-03-01 would be the number 2016."""
    match bare(node):
        case Constant(str(text)):
            return _day(text)
        case Call("c", arguments):
            return Call("c", tuple(("", _as_days(each, compared)) for _, each in arguments))
    raise InputError(
        f"{compared} is a date, and {node} is not. Put a date in quotes, as in "
        f"\"{compared} >= '2020-03-01'\"."
    )


def _day(text: str) -> Constant:
    try:
        return Constant(float((date.fromisoformat(text) - date(1970, 1, 1)).days))
    except ValueError:
        raise InputError(f'"{text}" is not a date such as "2020-12-31".') from None


def _truth(node: Node, batch: Batch) -> Array:
    match node := bare(node):
        case Unary("!", operand):
            return 1 - _truth(operand, batch)
        case Chain(operands, ("&" | "|" as operator, *_)):
            join = np.minimum if operator == "&" else np.maximum
            return reduce(join, (_truth(each, batch) for each in operands))
        case Call("is.na", ((_, Name(name)),)):
            return gaps(batch[name]).astype(float)
        case Chain((left, right), (operator,)) if left == _ROW:
            return COMPARISONS.get(operator, np.isin)(batch.rows, literal(right)).astype(float)
    values = numbers(node, batch, {})
    missing = np.isnan(values)
    if not (missing | (values == 0) | (values == 1)).all():
        raise InputError(f"In the subset, {node} is not true or false. Compare it, {_EXAMPLE}.")
    is_lookup = isinstance(node, Chain) and node.operators == ("%in%",)  # In R it is never NA.
    return np.where(missing, 0 if is_lookup else _UNKNOWN, values)

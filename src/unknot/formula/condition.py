"""A condition on rows, such as `age >= 18 & sex == "F"`, in R's logic of true, false and NA."""

from dataclasses import replace
from functools import reduce

import numpy as np

from unknot.data.source import Batch, Source
from unknot.data.variables import Array, gaps
from unknot.errors import InputError
from unknot.formula.dates import in_days
from unknot.formula.evaluate import COMPARISONS, numbers
from unknot.formula.functions import LEARNT, as_list, literal
from unknot.formula.grammar import parse
from unknot.formula.names import bind, refuse_unquoted
from unknot.formula.syntax import (
    Call,
    Chain,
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
    """Bound to the data. Beside what a formula may use, it has `is.na` and `row_number()`."""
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
        case Chain(_, (operator,)) as chain if operator in (*COMPARISONS, "%in%"):
            node = in_days(chain, source)
    for each in walk(node):
        if isinstance(each, Call) and each.function in LEARNT:
            raise InputError(f"{each} would depend on the subset itself. Write a number instead.")
    return bind(node, source, nested=True)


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

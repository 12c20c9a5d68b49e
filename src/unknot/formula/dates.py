"""Comparisons with a date in quotes, such as `visit >= "2020-03-01"`."""

from datetime import date

from unknot.data.source import Source
from unknot.errors import InputError
from unknot.formula.functions import as_list, literal
from unknot.formula.syntax import Call, Chain, Constant, Name, Node, bare


def in_days(comparison: Chain, source: Source) -> Chain:
    """The same comparison, with what a date is compared with as days since 1970."""
    (left, right), (operator,) = comparison.operands, comparison.operators
    if _dates(left, source) == 1 and _dates(right, source) != 1:
        return Chain((left, _as_days(right, left)), (operator,))
    if _dates(right, source) == 1 and _dates(left, source) != 1:
        return Chain((_as_days(left, right), right), (operator,))
    if operator[0] in "<>" and isinstance(right, Constant) and isinstance(right.value, str):
        raise InputError(
            f"{left} does not hold dates, so it cannot be put in order with {right}. "
            "Convert it to dates, or compare it with a number."
        )
    return comparison


def with_dates_read(node: Node, source: Source) -> Node:
    """Only a comparison with text changes. In a formula, a date may meet a number of days too."""
    match node := bare(node):
        case Chain(sides, ("<" | "<=" | ">" | ">=" | "==" | "!=" | "%in%",)):
            if any(isinstance(each, str) for side in sides for each in as_list(literal(side))):
                return in_days(node, source)
    return node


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

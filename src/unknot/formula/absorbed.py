"""The fixed effects that a formula names after a bar, as in `y ~ x | firm + year`."""

from typing import NoReturn

from unknot.data.source import Source
from unknot.errors import InputError
from unknot.formula.grammar import bar_in
from unknot.formula.syntax import Call, Chain, Name, Node, Unary


def sides(right: Node) -> tuple[Node, Node | None]:
    """The right side of a formula as its terms and its fixed effects."""
    if not (isinstance(right, Chain) and right.operators[0] == "|"):
        return right, None
    if len(right.operands) > 2:
        raise InputError(
            'A formula has one | at most, as in "y ~ x | firm". Instruments cannot be fitted.'
        )
    return right.operands[0], right.operands[1]


def absorbed_factors(node: Node, source: Source) -> list[tuple[Node, ...]]:
    """Each as the columns whose combinations are its levels."""
    match node:
        case Unary("(", inner):
            return absorbed_factors(inner, source)
        case Chain(operands, operators) if set(operators) == {"+"}:
            found = [factor for each in operands for factor in absorbed_factors(each, source)]
            return list({frozenset(factor): factor for factor in found}.values())
    return [tuple(dict.fromkeys(_crossed(node, source)))]


def _crossed(node: Node, source: Source) -> list[Node]:
    match node:
        case Name(name):
            return [Name(source.find(name))]
        case Call("factor" | "as.factor" | "C", ((_, inner),)):
            return _crossed(inner, source)
        case Chain(operands, ("^" | ":" | "#", *_)):
            return [name for each in operands for name in _crossed(each, source)]
    raise InputError(
        f'{node} cannot be absorbed. After the | come columns, as in "y ~ x | firm + year", or '
        "their combinations, as in firm^year. For 'or', write I(a | b)."
    )


def refuse_random_effect(node: Chain) -> NoReturn:
    group = node.operands[-1]
    raise InputError(
        f"Random effects such as ({node}) cannot be fitted. To allow for correlated rows, leave "
        f"the term out and set cluster to {group}. To compare rows only within each {group}, in a "
        f'linear model, absorb it: "y ~ x | {group}", with no brackets.'
    )


def extended(text: str, more: str) -> str:
    """A formula's text with more of it, such as " - x", put before any fixed effects."""
    if (bar := bar_in(text)) is None:
        return text + more
    return f"{text[:bar].rstrip()}{more} {text[bar:]}"

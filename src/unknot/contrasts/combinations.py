"""Weighted sums of coefficients: read from text, and estimated."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import permutations

import numpy as np

from unknot.data.names import quoted
from unknot.data.variables import Array
from unknot.design.design import Design
from unknot.errors import InputError, nearest
from unknot.formula.grammar import parse
from unknot.formula.syntax import Chain, Constant, Name, Node, Unary
from unknot.inference.wald import Estimates, Inference

_EQUALS = re.compile(r"(`(?:\\.|[^`\\])*`)|==?")
_FORM = 'Write a sum of coefficients, each times a number, as in "a + 5 * b" or "a = b".'


def estimate_combinations(inference: Inference, texts: Sequence[str]) -> Estimates:
    read = np.array([_read(text, inference.model.design) for text in texts])
    return inference.combination(read[:, :-1], plus=read[:, -1])


def _read(text: str, design: Design) -> Array:
    """A weight for each of the design's columns, and then a number to add."""
    if not isinstance(text, str):
        raise InputError(f"A combination must be text, not {text!r}. {_FORM}")
    places = _spellings(text, design)
    # A coefficient's name can hold spaces, signs and brackets, so each is quoted before parsing.
    longest_first = "|".join(map(re.escape, sorted(places, key=len, reverse=True))) or "(?!)"
    marked = re.sub(
        rf"(?<![\w.:`])(?:{longest_first})(?![\w.:`])", lambda found: quoted(found[0]), text
    )
    names = [design.columns[at].name for at in design.reported]

    def weights_of(node: Node) -> Array:
        weights = np.zeros(len(design.columns) + 1)
        match node:
            case Constant(float(value)):
                weights[-1] = value
            case Name(name) if name in places:
                if len(places[name]) > 1:
                    raise InputError(f"Two coefficients are named '{name}'. Rename a variable.")
                weights[min(places[name])] = 1
            case Unary("(" | "+" | "-" as sign, inner):
                weights = weights_of(inner) * (-1 if sign == "-" else 1)
            case Chain(operands, operators) if set(operators) <= set("+-*/"):
                weights = weights_of(operands[0])
                for operator, operand in node.steps:
                    weights = _apply(operator, weights, weights_of(operand), text)
            case _:
                hint = nearest(str(node), names)
                raise InputError(f"In \"{text}\", '{node}' is not a coefficient. {hint}")
        return weights

    try:  # The two sides of an equation are read as those of a formula.
        left, right = parse(_EQUALS.sub(lambda found: found[1] or "~", marked))
    except InputError:
        raise InputError(f'Cannot read "{text}". {_FORM} {nearest(text, names)}') from None
    with np.errstate(all="ignore"):
        total = weights_of(right) if left is None else weights_of(left) - weights_of(right)
    if not (np.isfinite(total).all() and total[:-1].any()):
        raise InputError(f'"{text}" gives no coefficient a finite weight other than 0. {_FORM}')
    return total


def _apply(operator: str, left: Array, right: Array, text: str) -> Array:
    if operator in "+-":
        return left + right if operator == "+" else left - right
    if not right[:-1].any():
        return left * right[-1] if operator == "*" else left / right[-1]
    if operator == "*" and not left[:-1].any():
        return right * left[-1]
    raise InputError(
        f'"{text}" multiplies or divides by a coefficient. An interaction is written a:b. {_FORM}'
    )


def _spellings(text: str, design: Design) -> dict[str, set[int]]:
    """The coefficients that a text may name: as R does, in another order, or without backticks."""
    exact = defaultdict[str, set[int]](set)
    loose = defaultdict[str, set[int]](set)
    for at in design.reported.tolist():
        name = design.columns[at].name
        exact[name].add(at)
        loose[design.columns[at].alias].add(at)
        pieces = name.split(":")
        for order in map(":".join, permutations(pieces)) if len(pieces) <= 4 else [name]:
            loose[order].add(at)
            loose[order.replace("`", "")].add(at)
    return {name: found for name, found in (loose | exact).items() if name and name in text}

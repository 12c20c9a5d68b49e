"""The functions that a formula may name, and the checking of their arguments."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from unknot import limits
from unknot.data.variables import Array
from unknot.errors import InputError, nearest
from unknot.formula.survival import STRATA
from unknot.formula.syntax import Call, Chain, Constant, Name, Node, Unary, children


def _month(days: Array) -> Array:
    is_known = np.abs(days) < 1e9
    dates = np.floor(np.where(is_known, days, 0)).astype("datetime64[D]")
    return np.where(is_known, dates.astype("datetime64[M]").astype(int) % 12 + 1, np.nan)


ELEMENTWISE: dict[str, Callable[..., Any]] = {
    "abs": np.abs,
    "as.numeric": np.asarray,
    "exp": np.exp,
    "log": lambda values, base=np.e: np.log(values) / np.log(base),
    "log10": np.log10,
    "log1p": np.log1p,
    "log2": np.log2,
    "month": _month,
    "offset": np.asarray,
    "round": lambda values, digits=0: np.round(values, int(np.clip(digits, -20, 20))),
    "sqrt": np.sqrt,
}
FACTORS = {"factor", "as.factor", "C", "relevel", "ordered", "addNA", "collapse", STRATA}
BASES = {"poly", "ns"}
LEARNT = BASES | {"scale", "center", "mean", "sd"}

_OPTIONS: dict[str, dict[str, type]] = {
    **{name: {} for name in (*ELEMENTWISE, "I", "as.factor", "center", "mean", "sd")},
    "log": {"base": float},
    "round": {"digits": float},
    "factor": {"levels": list, "labels": list, "ref": object},
    "ordered": {"levels": list, "labels": list},
    STRATA: {},
    "C": {"ref": object, "levels": list},
    "relevel": {"ref": object},
    "addNA": {"ifany": bool},
    "collapse": {"level": list, "into": object},
    "dummies": {},
    "poly": {"degree": int, "raw": bool},
    "ns": {"df": int, "knots": list, "Boundary.knots": list},
    "scale": {"center": bool, "scale": bool},
}
_KINDS = {
    float: "a number",
    int: f"a whole number from 1 to {limits.DEGREE}",
    bool: "TRUE or FALSE",
    list: "a list such as c(1, 2)",
    object: 'a level, such as 2 or "placebo"',
}


def subject(node: Call) -> Node:
    """What a function is applied to."""
    return node.arguments[0][1]


def required_names(*nodes: Node) -> tuple[str, ...]:
    """The variables that a row cannot do without: all but those that are only inside `addNA`."""

    def within(node: Node) -> Iterator[str]:
        if isinstance(node, Name):
            yield node.name
        elif not (isinstance(node, Call) and node.function == "addNA"):
            for child in children(node):
                yield from within(child)

    return tuple(dict.fromkeys(name for node in nodes for name in within(node)))


def options(node: Call) -> dict[str, Any]:
    """The arguments after the first, by name, as plain values of the right kind."""
    if node.function not in _OPTIONS:
        hint = nearest(node.function.rpartition(".")[2], _OPTIONS)
        raise InputError(f"'{node.function}' is not a function that a formula can use. {hint}")
    if not node.arguments or node.arguments[0][0] not in ("", "x"):
        raise InputError(f"{node} needs a variable as its first argument.")
    if node.function == "dummies":
        if any(keyword for keyword, _ in node.arguments):
            raise InputError(f"{node} takes only columns. For a reference level, use relevel.")
        return {}
    kinds = _OPTIONS[node.function]
    given = {}
    unnamed = (key for key in kinds if key not in dict(node.arguments))
    for keyword, value in node.arguments[1:]:
        key = keyword or next(unnamed, "")
        if key not in kinds:
            extra = f"an option '{key}'" if key else "so many arguments"
            takes = f" Its options are: {', '.join(kinds)}." if kinds else ""
            raise InputError(f"In {node}, {node.function} does not take {extra}.{takes}")
        given[key] = _converted(literal(value), kinds[key])
        if given[key] is None:
            raise InputError(f"In {node}, {key} must be {_KINDS[kinds[key]]}.")
    if node.function == "collapse" and len(given) < 2:
        raise InputError(f'{node} needs two levels, as in collapse(g, "rare", into = "other").')
    return given


def literal(node: Node) -> Any:
    """The value of a constant, or of a list of them; None for anything else."""
    match node:
        case Constant(value):
            return value
        case Name("T" | "F" as letter):
            return letter == "T"
        case Unary("-", Constant(float(value) | int(value))):
            return -value
        case Chain((Constant(float(low)), Constant(float(high))), (":",)):
            return np.arange(low, high + 1).tolist() if 0 <= high - low < limits.COLUMNS else None
        case Call("c", arguments):
            values = [literal(value) for _, value in arguments]
            return values if all(type(each) in (float, int, str) for each in values) else None
        case Call("Treatment", ((_, reference),)):
            return literal(reference)
    return None


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _converted(value: Any, kind: type) -> Any:
    if value is None or (isinstance(value, list) and kind is not list):
        return None
    if kind is list:
        return as_list(value)
    if kind is int:
        return int(value) if value in range(1, limits.DEGREE + 1) else None
    return value if isinstance(value, kind) else None

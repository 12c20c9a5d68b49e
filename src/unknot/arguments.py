"""The public boundary: arguments are held to their annotations before any work is done."""

import inspect
import os
import reprlib
import sys
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from functools import wraps
from inspect import Parameter
from numbers import Real
from types import NoneType, UnionType
from typing import Any, Literal, NamedTuple, ParamSpec, TypeVar, Union, get_args, get_origin

import numpy as np

from unknot.errors import InputError, nearest

P = ParamSpec("P")
T = TypeVar("T")

_KINDS = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "True or False",
    os.PathLike: "a path",
    Iterable: "a list of such values",
    Sequence: "a list of such values",
    Mapping: "a dictionary",
}
_COLUMN = "It must be the name of a column, so add the values to the data."
_HINTS = {
    "formula": 'The data come first and the formula second: fit(data, "y ~ x").',
    "formulas": 'The data come first, and then formulas as text: ["y ~ a", "y ~ a + b"].',
    "weights": _COLUMN,
    "offset": _COLUMN,
    "cluster": _COLUMN,
    "time": _COLUMN,
    "groups": 'Give each group a name, as in {"size": ["height", "weight"]}.',
    "thresholds": 'Give each threshold its value, as in {"vif": 10}.',
    "valid": 'Give each variable its range, as in {"age": (18, 90)}.',
}
_NO_MEMORY = (
    "There is not enough memory for this. The need grows with the square of the number of "
    "columns, and each level of a factor is a column. Group rare levels, or use fewer terms "
    "or rows."
)


class Option(NamedTuple):
    """What a reader, a flag or a form needs to know of a keyword that many functions share."""

    help: str
    choices: tuple[str, ...] = ()
    """Those to offer. The function judges the value, and may know other names for them."""


class _MismatchError(Exception):
    """A value is not of the annotated type."""


def checked(function: Callable[P, T]) -> Callable[P, T]:
    """The function, raising InputError for a wrong type, broken text or a lack of memory.

    What it takes as `**options` is spelt out in its signature and its docstring.
    """
    signature = inspect.signature(function)
    shared = shared_options(function)
    parameters = {n: p for n, p in signature.parameters.items() if p.kind is not p.VAR_KEYWORD}
    for name, (annotation, _) in shared.items():
        parameters[name] = Parameter(
            name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation
        )

    def conform(name: str, value: Any) -> Any:
        annotation = parameters[name].annotation
        return value if annotation in (Any, Parameter.empty) else argument(name, value, annotation)

    @wraps(function)
    def call(*given: Any, **keywords: Any) -> T:
        if unknown := [name for name in keywords if name not in parameters]:
            hint = nearest(unknown[0], parameters)
            raise TypeError(f"{function.__name__}() has no option '{unknown[0]}'. {hint}")
        leading = [*map(conform, parameters, given), *given[len(parameters) :]]
        named = {name: conform(name, value) for name, value in keywords.items()}
        try:
            return function(*leading, **named)
        except UnicodeEncodeError as error:
            near = error.object[max(error.start - 30, 0) : error.end + 30]
            message = (
                f"{near!r} holds a broken character, as text does that was read in the wrong "
                "encoding. Read it again in the right one, or correct it."
            )
        except MemoryError:
            message = _NO_MEMORY
        # Raised out here, so that it does not keep the failed work's arrays alive.
        raise InputError(message)

    vars(call)["__signature__"] = signature.replace(parameters=list(parameters.values()))
    if shared:
        described = (_described(name, option) for name, (_, option) in shared.items())
        call.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Model options:", *described])
    return call


def shared_options(function: Callable[..., Any]) -> dict[str, tuple[Any, Option]]:
    """The type and the `Option` of each entry of the `TypedDict` that `**options` unpacks."""
    if "options" not in function.__annotations__:
        return {}
    (declared,) = get_args(function.__annotations__["options"])
    return {name: get_args(each) for name, each in declared.__annotations__.items()}


def _described(name: str, option: Option) -> str:
    choices = f"One of {', '.join(option.choices)}. " if option.choices else ""
    text = f"{name}: {choices}{option.help}"
    return textwrap.fill(text, 96, initial_indent=" " * 4, subsequent_indent=" " * 8)


def argument(name: str, value: Any, annotation: Any) -> Any:
    """The value in Python's own types, if it is what the annotation asks for."""
    value = _scalar(value)
    try:
        value = _conformed(value, annotation)
    except _MismatchError:
        wanted = " or ".join(_KINDS[kind] for kind in kinds_of(annotation) if kind in _KINDS)
        shown = f"this {type(value).__name__}" if hasattr(value, "shape") else reprlib.repr(value)
        message = f"{name} must be {wanted}, not {shown}. {_HINTS.get(name, '')}"
        raise InputError(message.strip()) from None
    choices = {each.casefold(): each for each in kinds_of(annotation).get(Literal, ())}
    if not (choices and isinstance(value, str)):
        return value
    if value.casefold() not in choices:
        raise InputError(f"There is no {name} '{value}'. {nearest(value, choices.values())}")
    return choices[value.casefold()]


def kinds_of(annotation: Any) -> dict[Any, tuple[Any, ...]]:
    """The types that an annotation allows, each with its arguments. A `Literal` is also text."""
    union = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else [annotation]
    kinds = {get_origin(each) or each: get_args(each) for each in union}
    return {str: (), **kinds} if Literal in kinds else kinds


def _conformed(value: Any, annotation: Any) -> Any:
    value = _scalar(value)
    kinds = kinds_of(annotation)
    if type(value) in kinds and value == value:  # NaN is no setting.
        return value
    for kind, inner in kinds.items():
        with suppress(_MismatchError):
            return _as(value, kind, inner)
    if str in kinds and _is_collection(value):
        match [*map(_scalar, value)]:
            case [str(only)]:
                return only
    raise _MismatchError


def _as(value: Any, kind: Any, inner: tuple[Any, ...]) -> Any:
    number = isinstance(value, Real) and not isinstance(value, bool)
    if kind is Any:
        return value
    if kind is float:
        if number and (abs(value) <= sys.float_info.max or abs(value) == float("inf")):
            return value if isinstance(value, int) else float(value)
    elif kind is int:
        if number and value % 1 == 0:
            return int(value)
    elif kind is bool:
        if isinstance(value, int | NoneType) and value in (None, 0, 1):
            return bool(value)
    elif kind is str and type(value) is int:  # A frame's columns may be named by numbers.
        return str(value)
    elif kind in (Iterable, Sequence):
        return _several(value)
    elif kind is Mapping and isinstance(value, Mapping):
        # The command line gives every value of a mapping as text.
        return {str(key): _conformed(each, inner[1] | str) for key, each in value.items()}
    elif kind is not Literal and isinstance(value, kind):
        return value
    raise _MismatchError


def _several(value: Any) -> Any:
    """One value or a flat list. Each is a name, code or level, which only the data can judge."""
    if not _is_collection(value):
        return value
    if len(getattr(value, "shape", ())) > 1:  # A pandas frame would pass for its columns' names.
        raise _MismatchError
    members = [*map(_single, value)]
    return value if isinstance(value, Set) else members  # Where order matters, a set is refused.


def _single(value: Any) -> Any:
    if _is_collection(value := _scalar(value)):
        raise _MismatchError
    return value


def _is_collection(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _scalar(value: Any) -> Any:
    """A NumPy scalar, or an array with no dimensions, as Python's own."""
    if isinstance(value, np.generic | np.ndarray) and value.ndim == 0:
        return value if value.dtype.kind in "mM" else value.tolist()
    return value

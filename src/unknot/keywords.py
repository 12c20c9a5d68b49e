"""What a flag or a form needs to know of a public function, from its annotations and docstring."""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from importlib import import_module
from typing import Any, Literal, NamedTuple

from unknot.arguments import Option, kinds_of, shared_options

_GIVING_DATA = ("example", "matrix", "read")
_USUAL_HELP = {
    "folds": "The number of folds for cross-validation.",
    "seed": "The same seed gives the same result.",
}
_OFFERED = {
    "sep": ("comma", "semicolon", "tab", "space", "bar"),
    "decimal": (".", ","),
    "dates": ("dmy", "mdy"),
}
"""Choices that `read` judges for itself. A separator may also be any other character."""


class Keyword(NamedTuple):
    name: str
    kinds: Mapping[Any, tuple[Any, ...]]
    """The types that it takes, such as `str`, `Iterable` and `NoneType`, with their arguments."""
    default: Any
    help: str
    choices: tuple[str, ...]
    """To declare them, annotate it with a `Literal`."""


def analyses() -> list[str]:
    """The public functions that take data and give a result. None is imported to find out."""
    package = dir(import_module("unknot"))
    return [name for name in package if name.islower() and name not in _GIVING_DATA]


def keywords(function: Callable[..., Any]) -> Iterator[Keyword]:
    section = (inspect.getdoc(function) or "").partition("Args:")[2].partition("\n\n")[0]
    helps = _USUAL_HELP | dict(re.findall(r"^    (\w+): (.*(?:\n {8}.*)*)", section, re.MULTILINE))
    shared = {name: option for name, (_, option) in shared_options(function).items()}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.KEYWORD_ONLY:
            kinds = kinds_of(parameter.annotation)
            choices = kinds.get(Literal, _OFFERED.get(name, ()))
            own = Option(" ".join(helps.get(name, "").split()), choices)
            default = None if parameter.default is parameter.empty else parameter.default
            yield Keyword(name, kinds, default, *shared.get(name, own))


def summary(function: Callable[..., Any]) -> str:
    """The docstring, up to its first section."""
    return re.split(r"\n\n(?:Args|Example|Model options):", inspect.getdoc(function) or "")[0]

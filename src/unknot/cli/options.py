"""A function's keywords as flags, with their help taken from its docstring."""

import inspect
import re
from collections.abc import Callable
from typing import Any

import click

from unknot.arguments import split_annotation

_SHARED_HELP = {
    "folds": "The number of folds for cross-validation.",
    "seed": "The same seed gives the same result.",
}


def flags(function: Callable[..., Any]) -> list[click.Option]:
    arguments = inspect.cleandoc(function.__doc__ or "").partition("Args:")[2].partition("\n\n")[0]
    helps = dict(re.findall(r"^    (\w+): (.*(?:\n {8}.*)*)", arguments, re.MULTILINE))
    return [
        _flag(parameter, " ".join((_SHARED_HELP | helps).get(parameter.name, "").split()))
        for parameter in inspect.signature(function).parameters.values()
        if parameter.kind is parameter.KEYWORD_ONLY
    ]


def summary(function: Callable[..., Any]) -> str:
    text = inspect.cleandoc(function.__doc__ or "")
    return re.split(r"\n\n(?:Args|Example):", text)[0]


def _flag(parameter: inspect.Parameter, text: str) -> click.Option:
    annotation, option = split_annotation(parameter.annotation)
    text = option.help if option else text
    names, kind = ["--" + parameter.name.replace("_", "-")], str(annotation)
    if annotation in (bool, bool | None):
        return click.Option(names, is_flag=True, help=text)
    if "Mapping" in kind:
        return click.Option(names, multiple=True, callback=_pairs, metavar="NAME=VALUE", help=text)
    if "Iterable" in kind:
        return click.Option(names, multiple=True, help=f"{text} May be repeated.")
    value = str if "str" in kind else int if "int" in kind else float if "float" in kind else str
    default = None if parameter.default is parameter.empty else parameter.default
    return click.Option(names, type=value, default=default, show_default=True, help=text)


def _pairs(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> Any:
    if not all("=" in each for each in given):
        raise click.BadParameter("write it as NAME=VALUE.", context, option)
    return dict(each.split("=", 1) for each in given) or None

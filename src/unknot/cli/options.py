"""A function's keywords as flags."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import click

from unknot.arguments import kinds_of
from unknot.keywords import Keyword, keywords


class _Offered(click.Choice[str]):
    """Shown and completed here, but judged by the function, so that Python gets the same answer."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return value


def flags(function: Callable[..., Any]) -> list[click.Option]:
    return [_flag(keyword) for keyword in keywords(function)]


def _flag(keyword: Keyword) -> click.Option:
    option = partial(click.Option, ["--" + keyword.name.replace("_", "-")], help=keyword.help)
    if bool in keyword.kinds:
        return option(is_flag=True)
    if Mapping in keyword.kinds:
        lists = {Iterable, Sequence} & kinds_of(keyword.kinds[Mapping][1]).keys()
        return option(multiple=True, callback=partial(_pairs, bool(lists)), metavar="NAME=VALUE")
    if Iterable in keyword.kinds:
        described = f"{keyword.help} May be repeated."
        return option(multiple=True, help=described, callback=partial(_listed, keyword.default))
    widest = next((kind for kind in (str, float, int) if kind in keyword.kinds), str)
    kind = _Offered(keyword.choices) if keyword.choices else widest
    return option(type=kind, default=keyword.default, show_default=True)


def _listed(default: Any, context: click.Context, option: click.Parameter, given: Any) -> Any:
    """A flag that is left out is not an empty list."""
    return given or default


def _pairs(
    lists: bool, context: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> Any:
    """Where a value may be a list, a name that is repeated gives one."""
    if not all("=" in each for each in given):
        raise click.BadParameter("write it as NAME=VALUE.", context, option)
    values: dict[str, list[str]] = {}
    for name, _, value in (each.partition("=") for each in given):
        values.setdefault(name, []).append(value)
    return {name: own if lists and own[1:] else own[-1] for name, own in values.items()} or None

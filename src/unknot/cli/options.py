"""A function's keywords as flags."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import click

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
        return option(multiple=True, callback=_pairs, metavar="NAME=VALUE")
    if Iterable in keyword.kinds:
        return option(multiple=True, help=f"{keyword.help} May be repeated.")
    widest = next((kind for kind in (str, float, int) if kind in keyword.kinds), str)
    kind = _Offered(keyword.choices) if keyword.choices else widest
    return option(type=kind, default=keyword.default, show_default=True)


def _pairs(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> Any:
    if not all("=" in each for each in given):
        raise click.BadParameter("write it as NAME=VALUE.", context, option)
    return dict(each.split("=", 1) for each in given) or None

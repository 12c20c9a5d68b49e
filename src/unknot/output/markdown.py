"""Blocks as Markdown, with GitHub's tables."""

import re
from collections.abc import Sequence

from unknot.output.blocks import (
    Block,
    Blocks,
    Bullets,
    Callout,
    Chart,
    Command,
    Heading,
    Text,
    flatten,
)
from unknot.output.images import embedded
from unknot.output.tables import DrawnColumn, Role, Table, draw
from unknot.output.words import visible

_MARKUP = re.compile(
    r"[\\`*\[\]<>|&$~#@^]"
    r"|(?<![^\W_])_|_(?![^\W_])"  # Inside a word, as in CAL_change, it means nothing.
    r"|:(?=//)|(?<=www)\."  # These would make links.
)
_LIST_OR_RULE = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+=]))")
_ROLES = {"heading": "**{}**", "level": "&emsp;{}", "sublevel": "&emsp;&emsp;{}"}


def to_markdown(blocks: Blocks) -> str:
    """Pictures are held at the end of the file, so that the text stays fit to read and edit."""
    charts: list[Chart] = []
    text = _draw_all(blocks, charts)
    held = (f"[figure-{at}]: {embedded(each).address}" for at, each in enumerate(charts, 1))
    return "\n\n".join([text, *held])


def _draw_all(blocks: Blocks, charts: list[Chart]) -> str:
    return "\n\n".join(_draw(block, charts) for block in flatten(blocks))


def _draw(block: Block, charts: list[Chart]) -> str:
    match block:
        case Heading(text, level):
            return f"{'#' * level} {_text(text)}"
        case Text(text):
            return _paragraph(text)
        case Bullets(items):
            return "\n".join(f"- {_paragraph(item)}" for item in items)
        case Command(text):
            fence = "`" * max(3, 1 + max(map(len, re.findall("`*", text))))
            return f"{fence}\n{visible(text)}\n{fence}"
        case Callout(severity, headline, body):
            title = f"**{severity.capitalize()}: {_text(headline)}**"
            lines = f"{title}\n\n{_draw_all(body, charts)}".strip().split("\n")
            return "\n".join(f"> {line}".rstrip() for line in lines)
        case Chart(title, description):
            charts.append(block)
            at = len(charts)
            return f"![{_text(description)}][figure-{at}]\n\n**Figure {at}.** {_text(title)}"
        case Table(title=title):
            (first, *others), notes, roles = draw(block)
            columns = [_column(first, roles), *map(_column, others)]
            rows = (f"| {' | '.join(row)} |" for row in zip(*columns, strict=True))
            above = [f"**{_text(title)}**"] if title else []
            return "\n\n".join([*above, "\n".join(rows), *map(_paragraph, notes)])


def _column(drawn: DrawnColumn, roles: Sequence[Role] = ()) -> list[str]:
    """Markdown has one row of headings, so each repeats its spanner."""
    title = ": ".join(filter(None, [drawn.spanner, drawn.heading]))
    heading, *cells = map(_text, [title, *drawn.cells])
    for at, role in enumerate(roles):
        if cells[at]:
            cells[at] = _ROLES.get(role, "{}").format(cells[at])
    width = max(3, *map(len, [heading, *cells]))
    rule = (":" if drawn.centred else "-") + "-" * (width - 2) + (":" if drawn.numeric else "-")
    pad = str.rjust if drawn.numeric else str.ljust
    return [pad(each, width) for each in (heading, rule, *cells)]


def _paragraph(text: str) -> str:
    return _LIST_OR_RULE.sub(r"\1\\", _text(text), count=1)


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", visible(text).strip())

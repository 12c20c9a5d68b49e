"""Blocks as HTML, for a notebook or as a page of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from html import escape
from itertools import count, takewhile
from pathlib import Path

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
from unknot.output.tables import DrawnColumn, Table, draw, is_ruled, spans
from unknot.output.words import visible

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<link rel="icon" href="data:,">"""
_PIXELS_AN_INCH = 108
"""A little over the 96 of CSS, so that a picture's lettering is near the size of the text."""
_FEWEST_CONTENTS = 3


def to_html(blocks: Blocks) -> str:
    # The classes keep a notebook from reading $x$ in a name as mathematics.
    classes = "unknot tex2jax_ignore mathjax_ignore"
    inner = to_fragment(blocks)
    return f'<style>{_style("blocks")}</style>\n<div class="{classes}">\n{inner}\n</div>'


def to_fragment(blocks: Blocks) -> str:
    """For a page that has `blocks.css` already, to go inside an element of the class unknot."""
    return _Writer(demoted=1).all(blocks)


def to_page(blocks: Sequence[Block]) -> str:
    """One file that asks the network for nothing. The first block is its title."""
    title = blocks[0]
    assert isinstance(title, Heading)
    writer = _Writer()
    lead = [title, *takewhile(lambda block: isinstance(block, Text), blocks[1:])]
    header = writer.all(lead)
    inner = writer.all(blocks[len(lead) :])
    links = "".join(
        f'<li><a href="#section-{at}">{text}</a></li>' for at, text in enumerate(writer.sections, 1)
    )
    contents = f'<nav aria-label="Contents"><ol>{links}</ol></nav>\n'
    if len(writer.sections) < _FEWEST_CONTENTS:
        contents = ""
    return (
        f"{_HEAD}\n<title>{_text(title.text)}</title>\n"
        f'<style>{_style("blocks")}{_style("page")}</style>\n<body class="unknot">\n'
        f"<header>{header}</header>\n{contents}"
        f"<main>\n{inner}\n</main>\n</body>\n</html>"
    )


@dataclass(frozen=True)
class _Writer:
    demoted: int = 0
    """A notebook has headings of its own, and many results that must not share an id."""
    sections: list[str] = field(default_factory=list)
    figures: Iterator[int] = field(default_factory=lambda: count(1))

    def all(self, blocks: Blocks) -> str:
        return "\n".join(map(self.one, flatten(blocks)))

    def one(self, block: Block) -> str:
        match block:
            case Heading(text, 2, new_page) if not self.demoted:
                self.sections.append(_text(text))
                kind = ' class="new-page"' if new_page else ""
                return f'<h2 id="section-{len(self.sections)}"{kind}>{_text(text)}</h2>'
            case Heading(text, level):
                return f"<h{level + self.demoted}>{_text(text)}</h{level + self.demoted}>"
            case Bullets(items):
                return f"<ul>{''.join(f'<li>{_text(item)}</li>' for item in items)}</ul>"
            case Text(text, quiet):
                return f'<p class="quiet">{_text(text)}</p>' if quiet else f"<p>{_text(text)}</p>"
            case Command(text):
                return f"<pre>{_text(text)}</pre>"
            case Callout(severity, headline, body):
                title = f"<p><strong>{severity.capitalize()}: {_text(headline)}</strong></p>"
                return f'<section class="{severity}">{title}\n{self.all(body)}</section>'
            case Chart():
                return _figure(block, next(self.figures))
            case Table():
                return _table(block)


def _figure(chart: Chart, number: int) -> str:
    image = embedded(chart)
    width, height = (round(each * _PIXELS_AN_INCH) for each in (image.width, image.height))
    return (
        f'<figure><img alt="{_text(chart.description)}" width="{width}" height="{height}" '
        f'src="{image.address}">\n'
        f"<figcaption><b>Figure {number}.</b> {_text(chart.title)}</figcaption></figure>"
    )


def _table(table: Table) -> str:
    columns, notes, roles = draw(table)
    # Short text, such as a name, stays on its line. Long text wraps, but not to a sliver.
    kinds = [
        "number" if each.numeric else "long" if max(map(len, ["", *each.cells])) > 22 else "short"
        for each in columns
    ]

    kinds = [
        f"{kind} centred" if c.centred else kind for kind, c in zip(kinds, columns, strict=True)
    ]

    def row(tag: str, cells: Sequence[str], role: str = "plain") -> str:
        pairs = zip(kinds, map(_text, cells), strict=True)
        inner = "".join(f'<{tag} class="{kind}">{cell}</{tag}>' for kind, cell in pairs)
        return f"<tr>{inner}</tr>\n" if role == "plain" else f'<tr class="{role}">{inner}</tr>\n'

    caption = f"<caption>{_text(table.title)}</caption>" if table.title else ""
    opening = "<table>" if table.number is None else '<table class="journal">'
    head = _spanner_row(columns) + row("th", [each.heading for each in columns])
    rows = (
        row("td", cells, "ruled" if is_ruled(roles, at) else roles[at])
        for at, cells in enumerate(zip(*(column.cells for column in columns), strict=True))
    )
    below = "".join(f'\n<p class="quiet">{_text(note)}</p>' for note in notes)
    return (
        f'<div class="scroll">{opening}{caption}<thead>{head}</thead>'
        f"<tbody>{''.join(rows)}</tbody></table></div>{below}"
    )


def _spanner_row(columns: Sequence[DrawnColumn]) -> str:
    cells = "".join(
        f'<th class="spanner" colspan="{run.stop - run.start}">{_text(text)}</th>'
        for text, run in spans(columns)
    )
    return f"<tr>{cells}</tr>\n" if cells else ""


def _style(name: str) -> str:
    return Path(__file__).with_name(f"{name}.css").read_text(encoding="utf-8")


def _text(text: str) -> str:
    return escape(visible(text))

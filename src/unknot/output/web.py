"""Blocks as HTML, for a notebook or as a page of its own."""

from collections.abc import Sequence
from html import escape

from unknot.output.blocks import Block, Callout, Command, Heading, Table, Text
from unknot.output.glossary import draw
from unknot.output.words import visible

_STYLE = """
.unknot { font-family: system-ui, sans-serif; line-height: 1.45; max-width: 52em }
.unknot p { margin: .4em 0 }
.unknot .quiet { opacity: .7 }
.unknot .scroll, .unknot pre { overflow-x: auto; margin: .6em 0 }
.unknot table { border-collapse: collapse; font-variant-numeric: tabular-nums }
.unknot th { border-bottom: 1px solid }
.unknot th, .unknot td { padding: .15em .7em; text-align: left }
.unknot .number { text-align: right }
.unknot section { border-left: 4px solid #0072b2; margin: 1em 0; padding-left: 1em }
.unknot .serious { border-color: #d55e00 }
.unknot .caution { border-color: #e69f00 }
"""


def to_html(blocks: Sequence[Block]) -> str:
    # The classes keep a notebook from reading $x$ in a name as mathematics.
    classes = "unknot tex2jax_ignore mathjax_ignore"
    return f'<style>{_STYLE}</style>\n<div class="{classes}">\n{_draw_all(blocks)}\n</div>'


def to_page(title: str, blocks: Sequence[Block]) -> str:
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{_text(title)}</title>\n{to_html(blocks)}\n</html>"
    )


def _draw_all(blocks: Sequence[Block]) -> str:
    return "\n".join(map(_draw, blocks))


def _draw(block: Block) -> str:
    match block:
        case Heading(text):
            return f"<h3>{_text(text)}</h3>"
        case Text(text, quiet):
            return f'<p class="quiet">{_text(text)}</p>' if quiet else f"<p>{_text(text)}</p>"
        case Command(text):
            return f"<pre>{_text(text)}</pre>"
        case Callout(severity, headline, body):
            title = f"<p><strong>{severity.capitalize()}: {_text(headline)}</strong></p>"
            return f'<section class="{severity}">{title}\n{_draw_all(body)}</section>'
        case Table():
            columns = draw(block)
            kinds = [' class="number"' if each.numeric else "" for each in columns]

            def row(tag: str, cells: Sequence[str]) -> str:
                pairs = zip(kinds, map(_text, cells), strict=True)
                inner = "".join(f"<{tag}{kind}>{cell}</{tag}>" for kind, cell in pairs)
                return f"<tr>{inner}</tr>"

            head = row("th", [each.heading for each in columns])
            rows = (row("td", cells) for cells in zip(*(c.cells for c in columns), strict=True))
            return f'<div class="scroll"><table>{head}{"".join(rows)}</table></div>'


def _text(text: str) -> str:
    return escape(visible(text))

"""Blocks as plain text, coloured on request."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from click import style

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
    quiet,
)
from unknot.output.tables import DrawnColumn, Role, Table, draw, indented, is_ruled, panels, spans
from unknot.output.words import visible

_COLOURS = {"serious": "red", "caution": "yellow", "note": "cyan"}
_GAP = 2
_NARROWEST = 22
_BREAKS = re.compile(r"(?<![<=≥])(?<![AB]IC) (?![<=≥] )")  # "p < 0.05" and "AIC 3.1" stay whole.


def to_text(blocks: Blocks, width: int = 80, colour: bool = False) -> str:
    flat = list(flatten(blocks))
    if any(isinstance(each, Heading) and each.level == 1 for each in flat):
        flat = list(map(_ranked, flat))
    return "\n".join(_Page(width, colour).lines(flat))


def _ranked(block: Block) -> Block:
    """A terminal has one size of type, so a long document marks its sections."""
    if isinstance(block, Heading) and block.level == 2:
        return Heading(f"== {block.text} ==")
    return block


def _follows_closely(before: Block, block: Block) -> bool:
    match block:
        case Table(caption=caption):
            return isinstance(before, Heading) and not caption
        case Command():
            return isinstance(before, Heading | Text | Bullets | Command)
        case Text() | Bullets():
            return isinstance(before, Heading | Text | Bullets)
    return False


@dataclass(frozen=True)
class _Page:
    width: int
    colour: bool

    def lines(self, blocks: Blocks) -> Iterator[str]:
        before = None
        for block in flatten(blocks):
            if before and not _follows_closely(before, block):
                yield ""
            yield from self._draw(block)
            before = block

    def _draw(self, block: Block) -> Iterator[str]:
        match block:
            case Heading(text):
                yield from (self._paint(line, bold=True) for line in _wrap(text, self.width))
            case Text(text, dim):
                yield from (self._paint(line, dim=dim) for line in _wrap(text, self.width))
            case Bullets(items):
                for item in items:
                    yield from _hang(f"- {item}", self.width)
            case Command(text):
                yield "  " + visible(text)
            case Chart(title):
                yield from self._draw(Text(f"[Picture: {title}]", quiet=True))
            case Table(title=title):
                (first, *others), notes, roles = draw(block, monospace=True)
                if title:
                    yield from self._draw(Heading(title))
                yield from self._table([indented(first, roles, " " * _GAP), *others], roles)
                if notes:
                    yield ""
                    yield from self.lines(quiet(*notes))
            case Callout(severity, headline, body):
                badge = self._paint(severity.upper(), _COLOURS[severity], bold=True)
                lead = len(severity) + _GAP
                for at, line in enumerate(_wrap(headline, self.width - lead)):
                    yield (" " * lead if at else badge + " " * _GAP) + self._paint(line, bold=True)
                for line in replace(self, width=self.width - _GAP).lines(body):
                    yield line and " " * _GAP + line

    def _table(self, columns: list[DrawnColumn], roles: list[Role]) -> Iterator[str]:
        """Text columns wrap. If that is not enough, the rest follows below, as in R."""
        narrowest = [_narrowest(each.cells, self.width - _NARROWEST - _GAP) for each in columns]
        beside = self.width - min(narrowest[0], _widest(columns[0].cells)) - _GAP
        widths = [_least_width(each, beside) for each in columns]
        wished = [max(width, _width(c.heading)) for width, c in zip(widths, columns, strict=True)]
        # The names in the first column wrap only if they must; other text, to spare the headings.
        for at, needed in reversed([(0, widths), *((at, wished) for at in range(1, len(widths)))]):
            excess = sum(needed) + _GAP * (len(widths) - 1) - self.width
            least = min(narrowest[at], beside) if at else narrowest[0]
            if excess > 0 and not columns[at].numeric and widths[at] > least:
                widths[at] = wished[at] = max(least, widths[at] - excess)
        parts = panels(columns, [width + _GAP for width in widths], self.width + _GAP)
        for count, panel in enumerate(parts):
            if count:
                yield ""
            shown = [columns[at] for at in panel]
            yield from self._panel(shown, [widths[at] for at in panel], roles)

    def _panel(
        self, columns: list[DrawnColumn], widths: list[int], roles: list[Role]
    ) -> Iterator[str]:
        room = self.width - sum(widths) - _GAP * (len(widths) - 1)
        for at, each in enumerate(columns):  # Headings stay on one line while there is room.
            if 0 < (more := _width(each.heading) - widths[at]) <= room:
                widths[at], room = widths[at] + more, room - more

        def row(cells: Sequence[str], from_below: bool) -> Iterator[str]:
            folded = [_hang(cells[0], widths[0]), *map(_wrap, cells[1:], widths[1:])]
            for line in _side_by_side(folded, from_below):
                yield (" " * _GAP).join(map(_pad, line, widths, columns)).rstrip()

        headings = row([each.heading for each in columns], from_below=True)
        for line in [*_spanner_lines(columns, widths), *headings]:
            if line:
                yield self._paint(line, dim=True)
        for at, cells in enumerate(zip(*(each.cells for each in columns), strict=True)):
            if is_ruled(roles, at) or (at and roles[at] == "heading"):
                yield ""
            for line in row(cells, from_below=False):
                yield self._paint(line, bold=roles[at] == "heading")

    def _paint(
        self, text: str, fg: str | None = None, bold: bool = False, dim: bool = False
    ) -> str:
        if self.colour and (fg or bold or dim):
            return style(text, fg=fg, bold=bold or None, dim=dim or None)
        return text


def _side_by_side(cells: Sequence[list[str]], from_below: bool) -> list[tuple[str, ...]]:
    """The lines across some wrapped cells, which are level at the top or at the bottom."""
    order = -1 if from_below else 1
    return list(zip_longest(*(lines[::order] for lines in cells), fillvalue=""))[::order]


def _spanner_lines(columns: list[DrawnColumn], widths: list[int]) -> list[str]:
    """Each spanner is centred in a rule as wide as its columns."""
    runs = [(text, sum(w + _GAP for w in widths[run]) - _GAP) for text, run in spans(columns)]

    def centred(text: str, width: int) -> str:
        if not text:
            return " " * width
        text = f" {text} " if _width(text) + 2 <= width else text
        spare = width - _width(text)
        rule = "-" if text.startswith(" ") else " "
        return rule * (spare // 2) + text + rule * (spare - spare // 2)

    lines = _side_by_side([_wrap(text, width) for text, width in runs], from_below=True)
    sizes = [width for _, width in runs]
    return [(" " * _GAP).join(map(centred, line, sizes)).rstrip() for line in lines]


def _width(text: str) -> int:
    if max(text, default="") < "\u0300":  # Up to here, every character takes one cell.
        return len(text)
    from wcwidth import wcswidth  # Slow to import.

    return max(wcswidth(text), 0)


def _widest(texts: Iterable[str]) -> int:
    return max(map(_width, texts), default=0)


def _narrowest(cells: Sequence[str], room: int) -> int:
    """How far text may be wrapped, with its later lines indented, and no word broken that fits."""
    needs = (_width(word) + _GAP for cell in cells for word in _BREAKS.split(cell))
    return max([_NARROWEST, *(need for need in needs if need <= room)])


def _least_width(column: DrawnColumn, room: int) -> int:
    """With its heading wrapped, and its cells whole."""
    words = (_width(word) for word in column.heading.split())
    return max([_widest(column.cells), *(each if each <= room else _NARROWEST for each in words)])


def _pad(text: str, width: int, column: DrawnColumn) -> str:
    space = " " * (width - _width(text))
    return space + text if column.numeric else text + space


def _hang(text: str, width: int) -> list[str]:
    """Later lines are indented, so that they are not taken for items of their own."""
    if text.startswith(" " * _GAP) and width > 2 * _GAP:
        return [" " * _GAP + line for line in _hang(text[_GAP:], width - _GAP)]
    first, *later = _wrap(text, width)
    if not later or width < _NARROWEST:  # A narrow column has no room to spare.
        return [first, *later]
    rest = visible(text).partition(first)[2].lstrip()
    return [first, *(" " * _GAP + line for line in _wrap(rest, width - _GAP))]


def _wrap(text: str, width: int) -> list[str]:
    if _width(text := visible(text)) <= width:
        return [text]
    lines = [""]
    for word in _BREAKS.split(text):
        if lines[-1] and _width(f"{lines[-1]} {word}") <= width:
            lines[-1] += " " + word
            continue
        if lines[-1]:
            lines.append("")
        for letter in word if _width(word) > width else [word]:
            if _width(lines[-1] + letter) > width:
                lines.append("")
            lines[-1] += letter
    return lines

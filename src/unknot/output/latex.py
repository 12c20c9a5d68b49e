r"""Blocks as one LaTeX file, which pdflatex compiles alone and a paper can \input."""

import io
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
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
from unknot.output.images import Embedded, embedded
from unknot.output.latex_tables import to_tables
from unknot.output.latex_text import UNPRINTABLE, escaped
from unknot.output.tables import Table

_WIDEST, _TALLEST = 6.5, 8.0
"""Of a picture, in inches."""
_CODES = "Letters that these fonts lack are printed as their Unicode numbers."


def to_latex(blocks: Sequence[Block]) -> str:
    """The first block is its title. A paper gets only the journal tables, if there are any."""
    title, *rest = blocks
    writer = _Writer()
    has_journal = any(map(_is_journal, rest))
    parts = [_if_alone(writer.one(title))]
    for is_journal, run in groupby(rest, _is_journal):
        text = writer.all(list(run))
        parts.append(_if_alone(text) if has_journal and not is_journal else text)
    if any(UNPRINTABLE in part for part in parts):
        parts.append(_if_alone(writer.one(Text(_CODES, quiet=True))))
    opening = Path(__file__).with_name("opening.tex").read_text(encoding="utf-8")
    ending = r"\ifdefined\unknotalone\def\unknotend{\end{document}}\expandafter\unknotend\fi"
    return "\n\n".join([opening.strip(), *parts, *writer.pixels, ending])


def _is_journal(block: Block) -> bool:
    return isinstance(block, Table) and bool(block.number)


def _if_alone(text: str) -> str:
    return f"\\ifdefined\\unknotalone\n{text}\n\\fi"


@dataclass(frozen=True)
class _Writer:
    pixels: list[str] = field(default_factory=list)
    """Pictures are held at the end of the file, so that the text stays fit to read and edit."""

    def all(self, blocks: Blocks) -> str:
        flat = list(flatten(blocks))
        drawn = []
        for before, block in zip([None, *flat], flat, strict=False):
            is_lead_in = isinstance(before, Heading) and isinstance(block, Text) and block.quiet
            drawn.append(self.one(block) + (r"\nopagebreak" if is_lead_in else ""))
        return "\n\n".join(drawn)

    def one(self, block: Block) -> str:
        match block:
            case Heading(text, 1):
                return rf"{{\Large\bfseries\raggedright {escaped(text)}\par}}\medskip"
            case Heading(text, level, new_page):
                start = r"\clearpage" if new_page else ""
                return rf"{start}\{'sub' * (level - 2)}section*{{{escaped(text)}}}"
            case Text(text, quiet):
                return rf"{{\small {escaped(text)}\par}}" if quiet else escaped(text)
            case Bullets(items):
                lines = (rf"\item {escaped(item)}" for item in items)
                return "\n".join([r"\begin{itemize}", *lines, r"\end{itemize}"])
            case Command(text):
                return rf"{{\small\ttfamily\raggedright {escaped(text)}\par}}"
            case Callout(severity, headline, body):
                title = rf"\medskip\textbf{{{severity.capitalize()}: {escaped(headline)}}}"
                return f"{title}\\par\\nopagebreak\n{self.all(body)}"
            case Chart():
                return self._figure(block)
            case Table(number=int(number)):
                counter = rf"\ifdefined\unknotalone\setcounter{{table}}{{{number - 1}}}\fi"
                return f"{counter}\n{to_tables(block)}"
            case Table():
                return to_tables(block)

    def _figure(self, chart: Chart) -> str:
        image = embedded(chart)
        number = len(self.pixels) + 1
        self.pixels.append(_pixels(number, image))
        scale = 72 * min(1, _WIDEST / image.width, _TALLEST / image.height)
        size = f"{{{image.width * scale:.0f}}}{{{image.height * scale:.0f}}}"
        lines = [
            r"\begin{figure}[!htbp]",
            rf"\unknotpicture{{{number}}}{size}{{{escaped(chart.description)}}}",
            rf"\caption{{{escaped(chart.title)}}}",
            r"\end{figure}",
        ]
        return "\n".join(lines)


def _pixels(number: int, image: Embedded) -> str:
    """As an image object of the PDF, since LaTeX could read a picture only from another file."""
    from PIL import Image

    picture = Image.open(io.BytesIO(image.png))
    palette = bytes(picture.getpalette() or ())
    colours = f"[/Indexed/DeviceRGB {len(palette) // 3 - 1} <{palette.hex()}>]"
    about = f"/Width {picture.width}/Height {picture.height}/ColorSpace{colours}"
    data = zlib.compress(picture.tobytes(), 9).hex("\n", -50)
    return f"\\unknotpixels{{{number}}}{{{about}}}{{\n{data}}}"

"""The closed set of things that a result can say. Every renderer draws all of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from unknot.audience import advice
from unknot.output.action import Action
from unknot.output.tables import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2
    """1 for a document's title, 2 for its sections and 3 for their parts."""
    new_page: bool = False
    """Whether it starts a page, in print."""


@dataclass(frozen=True)
class Text:
    text: str
    quiet: bool = False
    pointer: bool = False
    """Whether only the person who ran the analysis can act on it. A report leaves these out."""


@dataclass(frozen=True)
class Command:
    """Something to copy and run, so it is never wrapped."""

    text: str


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Callout:
    severity: str
    headline: str
    body: "Blocks"


@dataclass(frozen=True)
class Chart:
    title: str
    description: str
    """What it shows, in words, for a reader who cannot see it."""
    draw: Callable[[], "Figure"]


@dataclass(frozen=True)
class Section:
    """A part of what a result says, which a report can ask for by name."""

    name: str
    title: str
    """Its heading, if not empty."""
    blocks: "Blocks"


Block = Heading | Text | Bullets | Command | Table | Callout | Chart
"""What a renderer draws."""

Blocks = Sequence["Block | Section | Action | str | Blocks | None"]
"""What an analysis writes: a string is a `Text`, a list is spliced in, and None is skipped."""


def flatten(blocks: Blocks, level: int = 2) -> Iterator[Block]:
    """Each section becomes a heading of this level, and those within it, of the next."""
    for block in blocks:
        match block:
            case None | "" | Text("") | Command("") | Bullets([]):
                pass
            case str():
                yield Text(block)
            case Action():
                yield Command(str(block))
            case Section(_, "", inner):
                yield from flatten(inner, level)
            case Section(_, title, inner):
                yield Heading(title, level)
                yield from flatten(inner, level=3)
            case Sequence():
                yield from flatten(block, level)
            case _:
                yield block


def sections(blocks: Blocks, *names: str) -> list[Section]:
    """Those of the named sections that are there, at any depth, in the order written."""
    found = []
    for block in blocks:
        if isinstance(block, Section):
            found += [block] if block.name in names else sections(block.blocks, *names)
        elif isinstance(block, list | tuple):
            found += sections(block, *names)
    return found


def quiet(*texts: str | None) -> list[Text]:
    """Remarks in small type, less any that are None or empty."""
    return [Text(text, quiet=True) for text in texts if text]


def pointer(text: str, plain: str = "") -> Text:
    """`plain` stands in for it where no code may be named."""
    return Text(advice(text, plain=plain), quiet=True, pointer=True)

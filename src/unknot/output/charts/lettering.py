"""Text that fits its place. Widths come from the font, which is far quicker than a trial layout."""

from functools import cache
from typing import Any

from matplotlib.font_manager import findfont, fontManager, get_font
from matplotlib.ft2font import FT2Font

from unknot.output.words import visible

SIZE = 8.0
SMALL = 7.0
INK = "#222222"
QUIET = "#5c5c5c"
_FALLBACKS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei", "Arial Unicode MS")
_LAST_RESORT = "Last Resort High-Efficiency"
"""Matplotlib's signs for letters that no font has. Unless it is asked for, it warns of each."""


@cache
def _families() -> list[str]:
    installed = {font.name for font in fontManager.ttflist}
    fallbacks = [name for name in _FALLBACKS if name in installed]
    return ["DejaVu Sans", *fallbacks, "sans-serif", *installed & {_LAST_RESORT}]


def font(size: float = SIZE, colour: str = INK) -> dict[str, Any]:
    """The properties of all text. Names from the data are never read as mathematics or TeX."""
    return {
        "family": _families(),
        "size": size,
        "color": colour,
        "parse_math": False,
        "usetex": False,
    }


def signed(text: str) -> str:
    """A number with a true minus sign in place of a hyphen."""
    return text.replace("-", "−")


@cache
def _face() -> FT2Font:
    return get_font(findfont("DejaVu Sans"))


@cache
def _ems(character: str) -> float:
    face = _face()
    if not face.get_char_index(ord(character)):
        return 1.2
    face.set_size(100, 72)
    return face.load_char(ord(character)).linearHoriAdvance / 65536 / 100


def width(text: str, size: float = SIZE) -> float:
    """In inches, with a little to spare for hinting."""
    return max(sum(map(_ems, line)) for line in text.split("\n")) * size / 72 * 1.03


def _fitting(text: str, room: float, size: float) -> int:
    """How many of the first characters fit."""
    for at, character in enumerate(text):
        if (room := room - width(character, size)) < -1e-9:
            return at
    return len(text)


def wrapped(name: str, room: float, lines: int = 1, size: float = SIZE) -> str:
    """On at most so many lines. The middle is cut if need be, since names often differ last."""
    rest = visible(name)
    done = list[str]()
    while (count := max(_fitting(rest, room, size), 1)) < len(rest) and len(done) + 1 < lines:
        gap = max(rest.rfind(mark, 0, count) for mark in " _") + 1
        count = gap if gap > count // 2 else count
        done.append(rest[:count].rstrip())
        rest = rest[count:]
    if count < len(rest):
        head = rest[: _fitting(rest, room / 2, size)] + "…"
        rest = head + rest[len(rest) - _fitting(rest[::-1], room - width(head, size), size) :]
    return "\n".join([*done, rest])

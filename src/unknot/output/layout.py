"""How a table fits on a printed page: its size of type, its parts and its columns' widths."""

from collections.abc import Callable, Sequence
from typing import NamedTuple
from unicodedata import east_asian_width

from unknot.output.tables import DrawnColumn, Role, indented, panels, spans

TABLE_POINTS, _SMALLEST_POINTS = 9, 7
LONGEST_WORD = 20
"""In digits: text is wrapped no tighter, and a longer word may be broken."""
_DIGIT = 0.58
"""Its width, as a share of the size of type."""
_BOLD = 1.1
_PADDING = 2.6
"""Of a column, in digits."""

Length = Callable[[str], float]


class Panel(NamedTuple):
    columns: list[DrawnColumn]
    widths: list[float]
    """In points."""
    points: int
    """The size of type."""


def length(text: str) -> float:
    """About how many digits would be as wide."""
    return sum(map(_letter, text))


def _letter(letter: str) -> float:
    if letter in " .,:;()[]/'iljtf":
        return 0.7
    if letter in "MWmw%—" or east_asian_width(letter) in "WF":
        return 1.8
    return 1.35 if letter.isupper() or letter in "<>=+-×≥≤" else 1


def lay_out(
    columns: Sequence[DrawnColumn], roles: Sequence[Role], room: float, length: Length = length
) -> list[Panel]:
    """A wide table is set in smaller type, and split only if that is not enough."""
    measured = [indented(columns[0], roles, "00"), *columns[1:]]
    least, most = map(list, zip(*(_range(each, length) for each in measured), strict=True))
    for spanner, run in spans(columns):
        least[run] = _widened(least[run], _longest_word(spanner, length) + _PADDING)
        most[run] = _widened(most[run], _BOLD * length(spanner) + _PADDING)
    points = min(TABLE_POINTS, int(room / _DIGIT / sum(least)))
    if points < _SMALLEST_POINTS:
        points = _SMALLEST_POINTS + 1
    digit = _DIGIT * points
    found = []
    for part in panels(columns, least, room / digit):
        widths = _widths([least[at] for at in part], [most[at] for at in part], room / digit)
        found.append(Panel([columns[at] for at in part], [w * digit for w in widths], points))
    return found


def _longest_word(heading: str, length: Length) -> float:
    return min(_BOLD * max(map(length, ["", *heading.split()])), LONGEST_WORD)


def _range(column: DrawnColumn, length: Length) -> tuple[float, float]:
    """The least width that a column can be read in, and the width at which nothing wraps."""
    longest = max(map(length, ["", *column.cells]))
    cells = longest if column.numeric else min(longest, LONGEST_WORD)
    least = max(_longest_word(column.heading, length), cells)
    return least + _PADDING, max(least, longest, _BOLD * length(column.heading)) + _PADDING


def _widened(widths: list[float], total: float) -> list[float]:
    return [width * max(1, total / sum(widths)) for width in widths]


def _widths(least: list[float], most: list[float], room: float) -> list[float]:
    """Spare room goes first to the columns that need little, and the rest share what is left."""
    widths = least.copy()
    order = sorted(range(len(least)), key=lambda at: most[at] - least[at])
    for done, at in enumerate(order):
        share = max(room - sum(widths), 0) / (len(order) - done)
        widths[at] = max(least[at], min(most[at], least[at] + share))
    return [width * room / sum(widths) for width in widths] if sum(widths) > room / 2 else widths

"""Numbers and lists as they are written for people. Nothing is rounded anywhere else."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations
from unicodedata import category

_COUNTS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")

_ALIKE = 1e-9
"""Figures that differ by less than this share are the same but for rounding error."""

_NEAR_ONE = 5e-14
"""A ratio or a correlation that is as near to 1 as this is 1, but for rounding error."""

_MOST_DIGITS = 16
_SIGNIFICANCE_LEVELS = (0.01, 0.05, 0.1)

# These reorder or break a line, and the last two may not appear in the XML of a Word file.
_UNSAFE = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069\u2028\u2029\ufffe\uffff"


def number(value: float, digits: int = 3) -> str:
    """At least `digits` significant digits, and all those of the whole part."""
    if not math.isfinite(value):
        return "–" if math.isnan(value) else "infinite" if value > 0 else "-infinite"
    if value == 0:
        return "0"
    size = math.floor(math.log10(abs(float(f"{value:.{digits - 1}e}"))))
    if not -5 < size < 9:
        return f"{value:.{digits - 1}e}"
    return f"{value:,.{max(0, digits - 1 - size)}f}"


def plain(value: float, digits: int = 7) -> str:
    """A value as it would be typed, with no trailing zeros."""
    is_long = 10**digits - 0.5 <= abs(value) < 1e15
    return f"{value:.0f}" if is_long else f"{value + 0.0:.{digits}g}"


def fixed(value: float, decimals: int = 2) -> str:
    return f"{value:z,.{decimals}f}" if math.isfinite(value) else number(value)


def apart(
    values: Sequence[float],
    digits: int = 3,
    show: Callable[[float, int], str] = number,
    origin: float = 0,
) -> list[str]:
    """Figures that are read together, with the digits needed to tell those that differ apart."""
    different = [
        (one, other)
        for one, other in combinations(filter(math.isfinite, values), 2)
        if abs(one - other) > max(_ALIKE * abs(one - origin), _NEAR_ONE * abs(one))
    ]
    while digits < _MOST_DIGITS and any(show(a, digits) == show(b, digits) for a, b in different):
        digits += 1
    return [show(value, digits) for value in values]


def effects(values: Sequence[float], digits: int = 3) -> list[str]:
    """Estimates or ratios, with any ends of intervals. None prints as another, or as 1, unless so.

    If all are close to 1, the largest distance from it gets two digits.
    """
    # An estimate of exactly 0 keeps some rounding error, which an interval around it shows up.
    around = min(-min(values, default=0), max(values, default=0))
    values = [0.0 if abs(value) < _ALIKE * around < math.inf else value for value in values]
    widest = max((abs(value - 1) for value in values if not math.isnan(value)), default=1)
    if _NEAR_ONE < widest < 10.0 ** (1 - digits):
        digits = 2 - math.floor(math.log10(widest))
    noise = max(_ALIKE * min(widest, 1), _NEAR_ONE)

    def show(value: float, digits: int) -> str:
        if 0.1 < value < 1 and widest < 0.01:  # As many decimals as one just above 1 has.
            digits -= 1
        while abs(value - 1) > noise and _reads_as(number(value, digits), [1]):
            digits += 1
        return number(value, digits)

    return apart(values, digits, show, origin=1 if widest < 1 else 0)


def share(value: float, decimals: int = 2) -> str:
    """A correlation or R², with the digits needed to tell it from 0 and from 1."""
    if 1 - abs(value) > _NEAR_ONE and abs(value) > _ALIKE:
        while _reads_as(fixed(value, decimals), [-1, 0, 1]):
            decimals += 1
    return fixed(value, decimals)


def percent(value: float) -> str:
    """Only none is 0%, and only all is 100%."""
    if not math.isfinite(value):
        return number(value)
    if _ALIKE < value <= 0.005:
        return "<1%"
    return ">99%" if 0.995 <= value < 1 - _ALIKE else f"{value:z.0%}"


def exact_percent(value: float) -> str:
    """A share that was chosen, such as a confidence level of 97.5%."""
    return f"{plain(100 * value)}%"


def factor(value: float) -> str:
    return number(value, 2) + ("×" if math.isfinite(value) else "")


def p_value(value: float, levels: Sequence[float] = _SIGNIFICANCE_LEVELS) -> str:
    """With the digits needed to show on which side of a usual significance level it lies."""
    if value < 0.001:
        return "<0.001"
    decimals = 3 if value < 0.1 else 2
    while _reads_as(fixed(value, decimals), levels):
        if math.isclose(value, round(value, 2), rel_tol=_ALIKE):
            break
        decimals += 1
    return fixed(value, decimals)


def _reads_as(text: str, values: Iterable[float]) -> bool:
    return "." in text and float(text.replace(",", "")) in values


def journal_p(value: float) -> str:
    """A journal allows an extra digit only beside 0.05."""
    return p_value(value, [0.05])


def p_is(value: float, show: Callable[[float], str] = p_value) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {show(value)}"


def spelt(count: int) -> str:
    return _COUNTS[count] if count < len(_COUNTS) else f"{count:,}"


def counted(count: int, noun: str, words: bool = False) -> str:
    amount = spelt(count) if words else f"{count:,}"
    return f"{amount} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[object], last: str = "and", most: int = 10) -> str:
    names = list(map(str, items))
    if len(names) > most + 1:
        return f"{', '.join(names[:most])} {last} {len(names) - most:,} more"
    return f"{', '.join(names[:-1])} {last} {names[-1]}" if len(names) > 1 else "".join(names)


def rows_listed(rows: Sequence[object], most: int = 10) -> str:
    return f"{'row' if len(rows) == 1 else 'rows'} {listed(rows, most=most)}"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def visible(text: str) -> str:
    """Text with control characters spelt out, so that data cannot command a terminal."""
    if text.isprintable():
        return text
    return "".join(
        repr(each)[1:-1] if category(each) in ("Cc", "Cs") or each in _UNSAFE else each
        for each in text
    )

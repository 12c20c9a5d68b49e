"""Cells that hold several figures, as journals print them."""

import math
from collections.abc import Sequence

from unknot.output.words import effects, fixed, number

_DIGITS = 3
_MOST_DECIMALS = 6


class Figures(str):
    """Text that is set as a number is: it never wraps, and its column is centred."""

    __slots__ = ()


REFERENCE = Figures("Reference")
UNKNOWN = Figures("–")


def count_percent(count: float, total: float) -> Figures:
    """Such as "12 (3.4)", for a row that says "n (%)". Only none is 0.0, and only all is 100.0."""
    if not total:
        return Figures(fixed(count, 0))
    shown = fixed(100 * count / total, 1)
    if 0 < count < total:
        shown = {"0.0": "<0.1", "100.0": ">99.9"}.get(shown, shown)
    return Figures(f"{fixed(count, 0)} ({shown})")


def out_of(count: float, total: float) -> Figures:
    return Figures(f"{fixed(count, 0)} / {fixed(total, 0)}")


def decimals_for(deviation: float, digits: int = 2) -> int:
    """Those that show some digits of an SD or an error. Give all the cells of a row the same."""
    if not 0 < deviation < math.inf:
        return 1
    return max(0, digits - 1 - math.floor(math.log10(deviation)))


def mean_sd(mean: float, sd: float, decimals: int) -> Figures:
    if math.isnan(mean):
        return UNKNOWN
    return Figures(f"{fixed(mean, decimals)} ({fixed(sd, decimals)})")


def median_iqr(median: float, low: float, high: float, decimals: int) -> Figures:
    if math.isnan(median):
        return UNKNOWN
    return Figures(f"{fixed(median, decimals)} [{fixed(low, decimals)}, {fixed(high, decimals)}]")


def with_interval(
    estimate: float, low: float, high: float, ratio: bool, width: float = math.inf
) -> Figures:
    """Such as "1.43 (1.12 to 1.83)". No end is rounded to the value of no effect.

    Differences that are read together get the same decimals from the `width` of the narrowest.
    """
    if math.isnan(estimate):
        return UNKNOWN
    values = [estimate, low, high]
    shown = _ratios(values) if ratio else _differences(values, width)
    if math.isnan(low) and math.isnan(high):
        return Figures(shown[0])
    return Figures("{} ({} to {})".format(*shown))


def _ratios(values: list[float]) -> list[str]:
    """Two decimals, unless they would hide something."""
    shown = [fixed(value, 2) if 0.05 <= value < 100 else number(value, 2) for value in values]
    if len(set(shown)) == len(shown) and "1.00" not in shown[1:]:
        return shown
    return effects(values)


def _differences(values: list[float], width: float) -> list[str]:
    """All to the decimals that the width of the interval calls for."""
    estimate, low, high = values
    decimals = decimals_for(max(min(high - low, width), (high - low) / 10))
    if not 0 < high - low < 1e9 or decimals > _MOST_DECIMALS:
        return effects(values, _DIGITS)
    ends = (
        number(end, 1) if end and not round(end, decimals) else fixed(end, decimals)
        for end in (low, high)
    )
    return [fixed(estimate, decimals), *ends]


def starred(text: str, p_value: float, levels: Sequence[float]) -> Figures:
    return Figures(text + "*" * sum(p_value < level for level in levels))


def stars_note(levels: Sequence[float]) -> str:
    return " ".join(f"{'*' * at} p < {level}." for at, level in enumerate(levels, 1))

"""Scales whose labels are few, round, and never touch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator, NullLocator

from unknot.output.charts.lettering import SMALL, font, signed, width, wrapped
from unknot.output.words import plain


class _Roomy(MaxNLocator):
    """As many round numbers as leave a gap between their labels."""

    def __init__(self, inches: float, upright: bool) -> None:
        super().__init__(steps=[1, 2, 5, 10])
        self._inches, self._upright = inches, upright
        self._known: dict[tuple[float, float], Any] = {}

    def tick_values(self, vmin: float, vmax: float) -> Any:
        if (vmin, vmax) not in self._known:
            for count in (7, 5, 4, 3, 2):
                self.set_params(nbins=count)
                ticks = self._known[vmin, vmax] = super().tick_values(vmin, vmax)
                need = 0.16 if self._upright else max(width(_tick(at), SMALL) for at in ticks)
                if (ticks[1] - ticks[0]) * self._inches >= (need + 0.12) * abs(vmax - vmin):
                    break
        return self._known[vmin, vmax]


def round_ticks(axis: Axis, inches: float, upright: bool) -> None:
    axis.set_major_locator(_Roomy(inches, upright))
    axis.set_major_formatter(FuncFormatter(_tick))


def _tick(value: float, _: int | None = None) -> str:
    """Short enough for the margin: 20k for 20,000, and 2e−5."""
    text = plain(value, 12)
    size = abs(value)
    if 1e4 <= size < 1e9:
        unit, mark = (1e6, "M") if size >= 1e6 else (1e3, "k")
        text = min(text, plain(value / unit, 9) + mark, key=len)
    elif size >= 1e9 or 0 < size < 1e-3:
        text = np.format_float_scientific(value, 9, trim="-", exp_digits=1).replace("+", "")
    return signed(text).replace(".e", "e")


def log_ticks(axis: Axis, low: float, high: float) -> None:
    """A few round numbers on a log scale, written out."""
    first, last = int(np.floor(np.log10(low))), int(np.ceil(np.log10(high)))
    span = np.log10(high) - np.log10(low)
    step = int(span // 6) + 1
    powers = 10.0 ** np.arange(first - first % step, last + 1, step)
    ticks = np.outer(powers, [1, 2, 5] if span < 2.4 else [1]).ravel()
    if span < 0.9:
        ticks = np.asarray(MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high))
    axis.set_major_locator(FixedLocator(ticks[(low <= ticks) & (ticks <= high)].tolist()))
    axis.set_major_formatter(FuncFormatter(_tick))
    axis.set_minor_locator(NullLocator())


def level_ticks(axes: Axes, levels: Sequence[str]) -> None:
    """Names along the bottom, at 0, 1, 2 and so on. Of many, every so many are named."""
    wide = axes.bbox.width / axes.figure.dpi
    step = int(np.ceil(len(levels) * 0.3 / wide))
    names = [wrapped(each, wide * step / len(levels) - 0.04, 1, SMALL) for each in levels[::step]]
    axes.set_xticks(range(0, len(levels), step), names, **font(SMALL))
    axes.set_xlim(-0.5, len(levels) - 0.5)

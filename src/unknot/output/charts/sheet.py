"""The one style: a page-wide figure, laid out in inches from its top left corner."""

import io
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from unknot.output.charts.lettering import INK, QUIET, SIZE, SMALL, font, width, wrapped
from unknot.output.charts.ticks import round_ticks

WIDTH = 6.5
EDGE = 0.1
# Okabe and Ito's colours.
BLUE, ORANGE, SKY = "#0072b2", "#e69f00", "#56b4e9"
RED, GREEN, PINK = "#d55e00", "#009e73", "#cc79a7"
GREY, PALE = "#8c8c8c", "#f0f0f0"
DASHES = (0, (3, 2))
"""For a line of reference."""
LINE = 0.135
"""The height of a line of text."""


class Style(NamedTuple):
    """Series differ in shape as well as colour, so that grey print keeps them apart."""

    colour: str
    marker: str
    dashes: Any


STYLES = (
    Style(BLUE, "o", "-"),
    Style(ORANGE, "s", (0, (4, 1.5))),
    Style(INK, "^", (0, (1, 1.2))),
    Style(GREEN, "D", (0, (5, 1.5, 1, 1.5))),
    Style(PINK, "v", (0, (8, 2))),
    Style(SKY, "P", (0, (3, 1, 1, 1, 1, 1))),
)


class Sheet(Figure):
    """A figure that shows in a notebook without pyplot."""

    def _repr_png_(self) -> bytes:
        self.savefig(buffer := io.BytesIO(), format="png", dpi=120)
        return buffer.getvalue()


def sheet(height: float, note: str) -> Figure:
    """With the note added below that height."""
    note = wrapped(note.strip(), WIDTH - 2 * EDGE, 8, SMALL)
    below = 0.125 * (note.count("\n") + 1) + EDGE if note else 0
    figure = Sheet(figsize=(WIDTH, height + below), dpi=150, facecolor="white")
    figure.set_layout_engine("none")
    if note:
        write(figure, EDGE, height + 0.02, note, "left", "top", SMALL, QUIET)
    return figure


def write(
    figure: Figure,
    left: float,
    top: float,
    text: str,
    across: str = "left",
    down: str = "center",
    size: float = SIZE,
    colour: str = INK,
) -> None:
    place = left / WIDTH, 1 - top / figure.get_figheight()
    figure.text(*place, text, font(size, colour), ha=across, va=down)


def frame(figure: Figure, left: float, top: float, wide: float, high: float) -> Axes:
    """Axes with nothing drawn."""
    height = figure.get_figheight()
    axes = figure.add_axes((left / WIDTH, 1 - (top + high) / height, wide / WIDTH, high / height))
    axes.set_axis_off()
    axes.set_title("", y=1)  # A fixed place spares each draw a search for one.
    return axes


def panel(figure: Figure, box: tuple[float, float, float, float], x: str, y: str) -> Axes:
    """Axes with two scales. They need 0.75 inches to their left, and 0.5 below."""
    axes = frame(figure, *box)
    (_, _, wide, high) = box
    axes.set_axis_on()
    axes.set_facecolor("none")
    for side, spine in axes.spines.items():
        spine.set(visible=side in ("left", "bottom"), color=GREY, linewidth=0.7)
    axes.tick_params(length=2.5, pad=2, color=GREY, labelcolor=INK, labelsize=SMALL)
    round_ticks(axes.xaxis, wide, upright=False)
    round_ticks(axes.yaxis, high, upright=True)
    axes.set_xlabel(wrapped(x, wide + 0.1, 2), font(), va="top")
    axes.set_ylabel(wrapped(y, high + 0.1, 2), font(), va="top")
    axes.xaxis.set_label_coords(0.5, -0.21 / high)
    axes.yaxis.set_label_coords(-0.7 / wide, 0.5)
    return axes


def sheet_with_legend(
    height: float, note: str, names: Sequence[str], styles: Sequence[Style]
) -> tuple[Figure, float]:
    """With a legend added above that height, and where it ends. No name means no entry."""
    places = _legend_places(names)
    below = places[-1][1] + 0.2 if any(names) else 0.15
    figure = sheet(below + height, note)
    for (left, top, name), style in zip(places, styles, strict=False):
        if name:
            x = (left + np.array([0, 0.16, 0.32])) / WIDTH
            line = Line2D(x, [1 - top / figure.get_figheight()] * 3, markevery=[1], markersize=4.5)
            line.set(color=style.colour, marker=style.marker, ls=style.dashes, lw=1.4)
            figure.add_artist(line)
            write(figure, left + 0.38, top, name)
    return figure, below


def _legend_places(names: Sequence[str]) -> list[tuple[float, float, str]]:
    """The left, top and text of each entry in a legend along the top of the sheet."""
    places = []
    left = EDGE
    top = 0.15
    for name in (wrapped(each, WIDTH - 0.7) for each in names):
        if left + 0.4 + width(name) > WIDTH - EDGE:
            left, top = EDGE, top + 0.17
        places.append((left, top, name))
        left += 0.6 + width(name)
    return places


def reference_line(axes: Axes, at: float, upright: bool = False, dashes: Any = "-") -> None:
    (axes.axvline if upright else axes.axhline)(at, color=QUIET, lw=0.7, ls=dashes, zorder=1.5)


class RowLabels(NamedTuple):
    """Names down the left side, one for each row of a chart."""

    texts: list[str]
    left: float
    """Where the chart can begin."""
    pitch: float

    @classmethod
    def of(cls, names: Sequence[str], pitch: float = 0.21, room: float = 2.3) -> "RowLabels":
        texts = [wrapped(name, room, 2) for name in names]
        pitch = max(pitch, 2 * LINE + 0.04) if any("\n" in each for each in texts) else pitch
        return cls(texts, max(map(width, texts), default=0) + EDGE + 0.1, pitch)

    @property
    def height(self) -> float:
        return self.pitch * len(self.texts)

    def middle(self, top: float, row: float) -> float:
        return top + (row + 0.5) * self.pitch

    def write(self, figure: Figure, top: float) -> None:
        for at, text in enumerate(self.texts):
            write(figure, self.left - 0.08, self.middle(top, at), text, "right")

    def beside(self, figure: Figure, top: float, right: float, label: str) -> Axes:
        """Axes in which row i is at height i, counted downwards."""
        self.write(figure, top)
        axes = panel(figure, (self.left, top, WIDTH - right - self.left, self.height), label, "")
        axes.yaxis.set_visible(False)
        axes.spines["left"].set_visible(False)
        axes.set_ylim(len(self.texts) - 0.5, -0.5)
        return axes

"""Which names are tied to which, as arcs beside a list. Unlike a network, it suits long names."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from unknot.output.charts.lettering import INK, QUIET, SMALL
from unknot.output.charts.sheet import (
    EDGE,
    PALE,
    STYLES,
    WIDTH,
    RowLabels,
    frame,
    sheet_with_legend,
    write,
)
from unknot.output.words import number

_HEADING = 0.2
KINDS = {
    "positive": ("rise together", STYLES[0]),
    "negative": ("move oppositely", STYLES[1]),
    "formula": ("tied by a formula", STYLES[2]),
    "unsigned": ("collinear in several columns", STYLES[3]),
}


class Link(NamedTuple):
    one: int
    other: int
    kind: str
    strength: float


def arcs(groups: Sequence[Sequence[tuple[str, float]]], links: Sequence[Link], note: str) -> Figure:
    """Each group lists names with their VIFs. Links count rows through all the groups."""
    members = [member for group in groups for member in group]
    names = RowLabels.of([name for name, _ in members], 0.3 if len(members) < 12 else 0.2)
    kinds = [each for kind, each in KINDS.items() if any(link.kind == kind for link in links)]
    used = [name for name, _ in kinds]
    keys = [style._replace(marker="") for _, style in kinds]
    figure, top = sheet_with_legend(_HEADING + names.height + EDGE, note, used, keys)
    top += _HEADING
    left = names.left + 0.65
    names.write(figure, top)
    write(figure, left - 0.1, top - 0.1, "VIF", "right", size=SMALL, colour=QUIET)
    for at, (_, vif) in enumerate(members):
        write(figure, left - 0.1, names.middle(top, at), number(vif), "right")
    axes = frame(figure, EDGE, top, WIDTH - 2 * EDGE, names.height)
    axes.set(xlim=(EDGE, WIDTH - EDGE), ylim=(len(members) - 0.5, -0.5))
    for end, group in zip(np.cumsum([len(each) for each in groups]), groups, strict=True):
        axes.axhspan(end - len(group) - 0.42, end - 0.58, color=PALE, lw=0)
    turn = np.linspace(0, np.pi, 33)
    longest = max((abs(link.one - link.other) for link in links), default=1)
    stretch = min((WIDTH - left - 0.3) / longest, 0.7)
    curves = [
        np.column_stack(
            [
                left + stretch * abs(one - other) * np.sin(turn),
                (one + other) / 2 + (one - other) / 2 * np.cos(turn),
            ]
        )
        for one, other, *_ in links
    ]
    if links:
        styles = [KINDS[link.kind][1] for link in links]
        lines = LineCollection(curves, colors=[style.colour for style in styles], alpha=0.85)
        lines.set(linewidth=[0.4 + 2.2 * link.strength**2 for link in links])
        lines.set(linestyle=[style.dashes for style in styles])
        axes.add_collection(lines, autolim=False)
    axes.plot([left] * len(members), range(len(members)), "o", color=INK, ms=4.5)
    return figure

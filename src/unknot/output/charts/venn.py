"""The variance of an outcome and of two predictors, as overlapping shapes."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from unknot.output.charts.lettering import INK, wrapped
from unknot.output.charts.overlaps import TOLERANCE, Layout, Oval, common_span
from unknot.output.charts.sheet import BLUE, EDGE, PALE, STYLES, frame, sheet_with_legend, write

_FILLS = (BLUE, "#f3c566", "#3a3a3a", PALE)


def venn(names: Sequence[str], layout: Layout, parts: Sequence[float], note: str) -> Figure:
    """`names` are the predictors and the outcome. `parts` are each one's own, and the shared."""
    if abs(layout.between) < TOLERANCE:
        note = f"Every area is to scale. {note}"
    else:
        note = f"Areas inside the outcome's circle are to scale; those outside it are not. {note}"
    styles = [STYLES[0], STYLES[1], STYLES[2]._replace(dashes="-")]
    figure, top = sheet_with_legend(3.2, note, names, [s._replace(marker="") for s in styles])
    axes = frame(figure, EDGE, top, 3.8, 3.1)
    axes.set_aspect("equal")
    axes.fill(*Oval().outline(), color=PALE, lw=0)
    x = -np.cos(np.linspace(0, np.pi, 500))
    ovals = layout.first, layout.second
    for colour, members in zip(_FILLS, (ovals[:1], ovals[1:], ovals), strict=False):
        bottom, upper = common_span((Oval(), *members), x)
        axes.fill_between(x, bottom, upper, upper > bottom, color=colour, lw=0)
    for oval, style, name in zip((*ovals, Oval()), styles, names, strict=True):
        axes.plot(*oval.outline(), color=style.colour, ls=style.dashes, lw=1.3, label=name)
    swatches = frame(figure, 4.1, top + 0.6, 0.2, 2)
    swatches.set(xlim=(0, 1), ylim=(3.5, -0.5))
    swatches.barh(range(4), 1, 0.4, color=_FILLS, ec=INK, lw=0.5, clip_on=False)
    texts = [f"only {names[0]}", f"only {names[1]}", "shared by both", "not explained"]
    for at, (text, part) in enumerate(zip(texts, [*parts, 1 - sum(parts)], strict=True)):
        write(figure, 4.8, top + 0.85 + at / 2, f"{part:z.1%}", "right")
        write(figure, 4.88, top + 0.85 + at / 2, wrapped(text, 1.5, 3))
    return figure

"""Pictures of collinearity: VIFs, and Belsley's table."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from unknot.collinearity.condition_indices import Condition
from unknot.data.variables import Array
from unknot.findings.case import Case
from unknot.models.model import Model
from unknot.output.blocks import Chart
from unknot.output.words import counted, listed, number, plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_ROWS = 30
_MOST_DIMENSIONS = 5
_HIGH_INDEX = 30


def vif_chart(case: Case) -> dict[str, Chart]:
    labels, measured, vifs = case.design.labels, case.inflation, case.inflation.vif
    lines = case.limits.vif, case.limits.serious_vif
    if np.isnan(vifs).all():
        return {}
    order = np.argsort(-vifs, kind="stable")[:_MOST_ROWS]
    differs = not np.allclose(measured.essential, vifs, 1e-6, equal_nan=True)
    notes = ["Dashed lines are rules of thumb; no line makes a model safe or unsafe."]
    if differs:
        notes.append("A diamond is the VIF after centring, which no coding changes.")
    if np.isinf(vifs).any():
        notes.append("A hatched bar is an exact dependency.")
    if measured.df.max() > 1:
        notes.append("For a term of several columns, VIF is GVIF^(1/df).")
    if len(order) < len(vifs):
        notes.append(f"These are the {len(order)} largest of {len(vifs):,} terms.")

    def draw() -> "Figure":
        from unknot.output.charts.bars import vif_bars

        essential = measured.essential[order] if differs else None
        names = [labels[at] for at in order]
        return vif_bars(names, vifs[order], essential, lines, " ".join(notes))

    description = (
        f"Bars of the VIFs of {counted(len(vifs), 'term')}, with {(vifs >= lines[0]).sum():,} at "
        f"or above {plain(lines[0])}. The largest, for {labels[order[0]]}, is "
        f"{number(vifs[order[0]])}."
    )
    return {"vif": Chart("Variance inflation", description, draw)}


def belsley_chart(model: Model, views: Mapping[str, Condition]) -> dict[str, Chart]:
    if not (views := {title: view for title, view in views.items() if len(view.columns)}):
        return {}
    columns = model.design.columns

    def draw() -> "Figure":
        from unknot.output.charts.matrices import Dimensions, proportions

        shares = [_weakest(view) for view in views.values()]
        largest = np.fmax.reduce(np.hstack(shares), axis=1)
        known = np.count_nonzero(~np.isnan(largest))
        rows = np.sort(np.argsort(-largest)[: min(known, _MOST_ROWS)])
        note = (
            "Each cell is the share of a coefficient's variance in one dimension, headed by its "
            f"condition index. Indices above {_HIGH_INDEX} are boxed: two or more dark cells "
            "under one mark a near-dependency. Means far from zero raise uncentred indices."
        )
        if known > _MOST_DIMENSIONS:
            some = f", and the {len(rows)} of {known:,} columns most in them"
            note += f" The {_MOST_DIMENSIONS} weakest dimensions are shown"
            note += f"{some}." if known > len(rows) else "."
        drawn = [
            Dimensions(title, view.indices[-_MOST_DIMENSIONS:], table[rows])
            for (title, view), table in zip(views.items(), shares, strict=True)
        ]
        return proportions([columns[at].label for at in rows], drawn, _HIGH_INDEX, note)

    said = ["Belsley's variance proportions as shaded cells."]
    for title, view in views.items():
        held = [columns[at].label for at in view.columns[view.proportions[-1] > 0.5]]
        holds = f", and holds over half the variance of {listed(held, most=6)}" if held else ""
        said.append(f"{title}, the largest condition index is {number(view.indices[-1])}{holds}.")
    return {"belsley": Chart("Condition indices and variance proportions", " ".join(said), draw)}


def _weakest(view: Condition) -> Array:
    """The proportions in the last dimensions, with a row for each of the design's columns."""
    last = view.proportions[-_MOST_DIMENSIONS:]
    shares = np.full((len(view.design.columns), len(last)), np.nan)
    shares[view.columns] = last.T
    return shares

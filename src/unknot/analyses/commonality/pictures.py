"""The unique and shared parts of R², as a Venn diagram or as bars."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from unknot.analyses.shared.shares import variation_name
from unknot.collinearity.commonality import commonalities, explained
from unknot.data.variables import Array
from unknot.findings.case import Case
from unknot.models.model import Model, Need
from unknot.output.blocks import Chart
from unknot.output.words import fixed, listed, share

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_BARS = 15


def venn_of_two(case: Case) -> dict[str, Chart]:
    """For a linear model of just two terms, whose parts need no further pass."""
    model, design = case.model, case.design
    is_simple = len(design.spans) == 2 and design.formula.intercept and not design.hierarchy.higher
    if model.estimator.iterative or not (is_simple and model.has(Need.OUTCOME)):
        return {}
    sets, (one, other) = [[0], [1]], design.labels
    r2 = np.array([0, *(explained(model, sets, mask) for mask in (1, 2, 3))])
    return share_chart(model, sets, [[one], [other], [one, other]], commonalities(r2)[1:], r2[3])


def share_chart(
    model: Model,
    sets: Sequence[Sequence[int]],
    members: Sequence[Sequence[str]],
    parts: Array,
    total: float,
) -> dict[str, Chart]:
    """`members` names the predictors of each part, those of one predictor first."""
    if not np.isfinite(parts).all():
        return {}
    outcome = Case(model).outcome
    what = variation_name(model)
    labels = [
        f"shared by {listed(each)}" if len(each) > 1 else f"only {each[0]}" for each in members
    ]
    if len(parts) == len(sets) > 1:  # The shared part was not split.
        labels, parts = [*labels, "shared, in all"], np.append(parts, total - parts.sum())
    order = np.argsort(-np.abs(parts), kind="stable")[:_MOST_BARS]
    negative = bool(parts.min() < -1e-9)

    def draw() -> "Figure":
        from unknot.output.charts.bars import share_bars
        from unknot.output.charts.overlaps import arrange
        from unknot.output.charts.venn import venn

        if len(sets) == 2 and not negative:
            between = _between(model, sets)
            if layout := arrange(parts[0] + parts[2], parts[1] + parts[2], parts[2], between):
                note = f"Percentages are of the outcome's {what}."
                if np.isfinite(between):
                    note += f" The predictors share {between:.1%} of their own variance."
                return venn([*members[2], outcome], layout, parts.tolist(), note)
        note = f"All the parts add up to {share(total)}."
        if negative:
            note += " A negative part is suppression, which no Venn diagram can show."
        if len(order) < len(parts):
            note += f" These are the {len(order)} largest of {len(parts):,}."
        shown, scale = [labels[at] for at in order], f"Share of the {what} of {outcome}"
        return share_bars(shown, parts[order], (order >= len(sets)).tolist(), scale, note)

    largest = "; ".join(f"{labels[at]}, {fixed(parts[at], 3)}" for at in order[:3])
    description = (
        f"The model explains {share(total)} of the {what} of {outcome}. "
        f"Its largest parts are: {largest}."
    )
    return {"venn": Chart(f"Unique and shared {what}", description, draw)}


def _between(model: Model, sets: Sequence[Sequence[int]]) -> float:
    """The squared correlation of two predictors, if each is one column."""
    columns = model.design.columns_of([*sets[0], *sets[1]])
    if len(columns) != 2:
        return np.nan
    one, other = model.base.root[1:, columns].T
    with np.errstate(all="ignore"):
        return float((one @ other) ** 2 / (one @ one) / (other @ other))

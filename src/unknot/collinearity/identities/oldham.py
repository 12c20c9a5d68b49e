"""A change against its baseline, and against the mean of both visits, which is Oldham's test."""

from collections.abc import Callable, Sequence

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.engine.triangular import root_of
from unknot.formula.evaluate import numbers
from unknot.formula.syntax import Node
from unknot.inference.distributions import critical, two_sided
from unknot.models.model import Model
from unknot.models.rows import rows_for, usable


def oldham(
    model: Model, nodes: Sequence[Node], visits: Callable[[Array], tuple[Array, Array]]
) -> dict[str, dict[str, float]] | None:
    """`visits` turns the nodes' values into baseline and change. None if one is ever undefined."""

    def step(batch: Batch) -> Array:
        values = np.column_stack([numbers(node, batch, model.design.learnt) for node in nodes])
        baseline, change = visits(values[usable(model, batch)])
        return root_of(np.column_stack([np.ones(len(change)), baseline, change]))

    root = rows_for(model, nodes).run(step, lambda left, right: root_of(np.vstack([left, right])))
    if not np.isfinite(root).all():
        return None
    baseline, change = root[1:, 1:].T
    return {
        "change_vs_baseline": _correlation_test(change, baseline, model.n),
        "oldham": _correlation_test(change, baseline + change / 2, model.n),
    }


def _correlation_test(one: Array, other: Array, n: int) -> dict[str, float]:
    """Pearson's r of two centred columns, with its t test and Fisher's interval."""
    with np.errstate(all="ignore"):
        r = np.clip(one @ other / np.linalg.norm(one) / np.linalg.norm(other), -1, 1)
        statistic = r * np.sqrt((n - 2) / (1 - r**2))
        margin = critical(0.95, np.inf) / np.sqrt(n - 3)
        low, high = np.tanh(np.arctanh(r) + np.array([-margin, margin]))
    return {
        "r": r,
        "statistic": statistic,
        "df": n - 2,
        "p_value": two_sided(statistic, n - 2),
        "ci_low": low,
        "ci_high": high,
    }

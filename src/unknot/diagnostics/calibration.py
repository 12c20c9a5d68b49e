"""How well fitted probabilities match the events. A weight counts as so many rows."""

from dataclasses import dataclass

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.inference.distributions import Test, chi_squared_test
from unknot.models.model import Model

_GROUPS = 10
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class Cells:
    """Groups of rows, with the events that each has and those that the model expects."""

    n: Array
    observed: Array
    expected: Array

    def pooled(self, groups: Array) -> "Cells":
        return Cells(*(np.bincount(groups, v) for v in (self.n, self.observed, self.expected)))

    def test(self, estimated: int) -> Test:
        """Pearson's chi-squared, after some parameters were estimated."""
        variances = np.maximum(self.expected * (1 - self.expected / self.n), 1e-15 * self.n)
        statistic = np.sum((self.observed - self.expected) ** 2 / variances)
        return chi_squared_test(statistic, len(self.n) - estimated)

    @property
    def well_filled(self) -> bool:
        """Cochran's rule: no expected count under 1, and at most a fifth under 5."""
        counts = np.append(self.expected, self.n - self.expected)
        return bool(counts.min() >= 1 and np.mean(counts < 5) <= 0.2)


def by_pattern(model: Model) -> Cells:
    """One cell for each distinct row of the design, from the lowest probability to the highest."""

    def step(batch: Batch) -> tuple[list[Array], list[Array]]:
        block = model.design.code(batch)
        fitted = model.family.link.inverse(block.times(model.fit.working.estimates) + block.offset)
        columns = [*block.dense.T[1:-1], block.offset]
        for strip in block.strips:
            columns += [strip.index, 0.0 if strip.values is None else strip.values]
        keys = np.zeros(len(batch), np.uint64)
        for values in columns:  # A 64-bit hash stands for the row. Adding 0.0 turns -0 into 0.
            keys = (keys ^ np.asarray(values + 0.0).view(np.uint64)) * _MIXER
            keys ^= keys >> np.uint64(32)
        sums = block.prior * np.array([block.used, block.outcome, fitted])
        return [keys[block.used]], [sums[:, block.used]]

    keys, sums = model.rows.run(step)
    patterns = np.unique(np.concatenate(keys), return_inverse=True)[1]
    cells = Cells(*np.hstack(sums)).pooled(patterns)
    order = np.argsort(cells.expected / cells.n)
    return Cells(cells.n[order], cells.observed[order], cells.expected[order])


def by_probability(patterns: Cells) -> Cells:
    """Patterns whose probabilities differ only by rounding are tied."""
    fitted = patterns.expected / patterns.n
    return patterns.pooled(np.append(0, np.cumsum(np.diff(fitted) > 1e-12 * fitted[1:])))


def by_decile(tied: Cells, rows: float) -> Cells:
    """Cut at the deciles of so many rows. Tied rows stay together, so there may be fewer groups."""
    passed = np.cumsum(tied.n) * (rows / tied.n.sum())
    places = np.floor((rows - 1) * np.arange(1, _GROUPS) / _GROUPS)
    lasts = np.unique(np.searchsorted(passed, places + 1e-6))
    return tied.pooled(np.searchsorted(lasts, np.arange(len(passed))))


def auc(tied: Cells) -> float:
    events, others = tied.observed, tied.n - tied.observed
    return events @ (np.cumsum(others) - others / 2) / (events.sum() * others.sum())


def brier(cells: Cells) -> float:
    fitted, others = cells.expected / cells.n, cells.n - cells.observed
    return (cells.observed @ (1 - fitted) ** 2 + others @ fitted**2) / cells.n.sum()


def discrimination(model: Model, tied: Cells) -> dict[str, float]:
    """All as they would be with one row for each trial."""
    n = tied.n.sum()
    gain = model.null_deviance - model.deviance
    null = gain - 2 * model.kernel
    return {
        "auc": auc(tied),
        "brier": brier(tied),
        "mcfadden_r2": gain / null,
        "nagelkerke_r2": np.expm1(-gain / n) / np.expm1(-null / n),
    }

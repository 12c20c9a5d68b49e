"""Formulas among variables that hold in all rows, or all but a few: sums, products and ratios.

They are looked for in a sample, and then confirmed on every row of the model.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from unknot.design.screening import complete
from unknot.diagnose.relations import plainest, sum_text, tidy
from unknot.diagnose.trimmed import (
    beyond_chance,
    central_rows,
    concentrate,
    fewest_columns,
    trusted_count,
)
from unknot.engine.triangular import squares
from unknot.models.model import Model
from unknot.output.words import plain
from unknot.sources.source import Batch
from unknot.sources.variables import Array

_SIMPLE = np.array([*range(1, 11), 12, 100, 1000, 1.5, 2.5])
_SIMPLE = np.concatenate([_SIMPLE, 1 / _SIMPLE, [2 / 3]])
_MOST_FAILURES = 6
_MOST_LISTED = 1000


@dataclass(frozen=True)
class Identity:
    """subject + shift = constant + Σ weight × variable, or constant × Π variable ^ weight."""

    subject: str
    weights: Mapping[str, float]
    constant: float
    product: bool
    steps: Mapping[str, float]
    """The unit to which each variable is rounded, where the formula holds only that well."""
    slack: float
    """The difference still allowed beyond rounding: as a share, for a product."""
    exact: bool
    """Whether rounding accounts for all the differences."""
    shift: float = 0.0

    @property
    def variables(self) -> list[str]:
        return [self.subject, *self.weights]

    def expected(self, values: Mapping[str, Array]) -> Array:
        if self.product:
            factors = [values[name] ** power for name, power in self.weights.items()]
            return self.constant * np.prod(factors, axis=0) - self.shift
        return self.constant + sum(values[name] * weight for name, weight in self.weights.items())

    def broken(self, values: Mapping[str, Array]) -> Array:
        with np.errstate(all="ignore"):
            expected = self.expected(values)
            room = self.slack + sum(
                abs(weight) * self.steps[name] / 2 / (np.abs(values[name]) if self.product else 1)
                for name, weight in self.weights.items()
            )
            room = room * (1.1 * np.abs(expected + self.shift) if self.product else 1)
            return np.abs(values[self.subject] - expected) > room + self.steps[self.subject] / 2

    def __str__(self) -> str:
        if not self.product:
            constant = {"": self.constant} if self.constant else {}
            return f"{self.subject} = {sum_text({**self.weights, **constant})}"

        def raised(sign: int) -> list[str]:
            chosen = {
                name: sign * power for name, power in self.weights.items() if sign * power > 0
            }
            return [name if at == 1 else f"{name}^{plain(at, 3)}" for name, at in chosen.items()]

        top = [plain(self.constant)] * (self.constant != 1 or not raised(1)) + raised(1)
        text = " / ".join([" × ".join(top), *raised(-1)])
        return f"{self.subject} = {text}" + (
            f" {'-' if self.shift > 0 else '+'} {plain(abs(self.shift))}" if self.shift else ""
        )


def search(names: Sequence[str], values: Array, least_r2: float) -> Iterator[Identity]:
    """Among some columns, with no subject given."""
    for product in (False, True):
        pool = [at for at in range(len(names)) if _usable(values[:, at], product)]
        failed: set[int] = set()
        while len(pool) > 1 and len(failed) < _MOST_FAILURES:
            scaled = _scale(values[:, pool], product)
            rows, vifs = central_rows(scaled)
            for place in np.argsort(-vifs).tolist():
                if vifs[place] < 3 or len(failed) >= _MOST_FAILURES:
                    pool = []
                    break
                if pool[place] in failed:
                    continue
                members = [names[at] for at in pool]
                if found := fit_identity(members, values[:, pool], place, rows, product, least_r2):
                    yield _plainest(found, dict(zip(names, values.T, strict=True)))
                    del pool[place]
                    break
                failed.add(pool[place])
            else:
                break


def fit_identity(
    names: Sequence[str],
    values: Array,
    target: int,
    start: Array,
    product: bool,
    least_r2: float,
    shift: float = 0.0,
) -> Identity | None:
    """The formula that gives one column from the fewest others, if there is one."""
    shifted = values + shift * (np.arange(len(names)) == target)
    scaled = _scale(shifted, product)
    if (
        len(start) < len(names) + 3
        or (rows := concentrate(scaled, target, start, least_r2)) is None
    ):
        return None
    counts = np.unique(values[rows, target], return_counts=True)[1]
    if len(counts) < 5 or counts.max() > 0.7 * len(rows):  # Near-constants fit by accident.
        return None
    others, fit, unexplained = fewest_columns(
        scaled[rows], target, np.delete(np.arange(len(names)), target)
    )
    if not len(others) or unexplained > 1 - least_r2:
        return None
    if not beyond_chance(unexplained, len(values), len(others), len(names)):
        return None

    spread = scaled[rows, target].std()
    tight = unexplained < 1e-11
    sigma = np.sqrt(fit.rss / (len(rows) - fit.rank))
    errors = np.sqrt(squares(fit.spread[1:])) * max(5 * sigma, 1e-7 * spread * tight)
    weights = fit.estimates[1:]
    nearest = _SIMPLE[np.abs(np.abs(weights)[:, None] - _SIMPLE).argmin(axis=1)] * np.sign(weights)
    if (np.abs(nearest - weights) <= 2 * errors).all():
        weights = nearest
    elif tight or (len(others) == 1 and unexplained < (1 - least_r2) / 10 and not product):
        weights = np.array(list(map(tidy, weights, errors / 100 if tight else errors / 5)))
    else:
        return None  # Untidy weights that fit loosely are a correlation, not a formula.

    left = scaled[rows, target] - scaled[rows][:, others] @ weights
    middle, scatter = float(np.median(left)), float(left.std())
    error = max(scatter / 2, 1e-7 * spread)
    constant = tidy(np.exp(middle), np.exp(middle) * error) if product else tidy(middle, error)
    if product:
        constant *= np.sign(
            np.median(
                shifted[rows, target]
                * np.prod(np.sign(shifted[rows][:, others]) ** np.rint(weights), axis=1)
            )
        )
    elif abs(middle) <= error:
        constant = 0.0
    members = [names[at] for at in (target, *others)]
    steps = {names[at]: _step(values[:, at]) for at in (target, *others)}
    if tight and not product:  # Whole numbers that add up exactly were not rounded.
        steps = {name: step * (step < 1) for name, step in steps.items()}
    found = Identity(
        members[0],
        dict(zip(members[1:], weights.tolist(), strict=True)),
        float(constant),
        product,
        steps,
        1e-6 * (1 if product else spread) + 5 * scatter * tight,
        True,
        shift,
    )
    if np.count_nonzero(~found.broken(dict(zip(names, values.T, strict=True)))) >= trusted_count(
        len(values)
    ):
        return found
    return replace(found, slack=12 * scatter, exact=False)


def broken_rows(model: Model, identity: Identity) -> tuple[int, Array]:
    """How many of the model's rows break a formula, and for the first of them: the row's number,
    the expected value, and each variable's."""

    def step(batch: Batch) -> tuple[int, list[Array]]:
        values = {name: np.asarray(batch[name], dtype=float) for name in identity.variables}
        wrong = identity.broken(values)
        if wrong.any() and model.lacking:
            wrong &= complete(model.design.formula, batch)
        table = np.column_stack([batch.rows, identity.expected(values), *values.values()])
        return int(wrong.sum()), [table[wrong][:_MOST_LISTED]]

    count, tables = model.design.rows(model.source).run(step)
    return count, np.vstack(tables)[:_MOST_LISTED]


def few(count: int, rows: int) -> bool:
    return count <= min(rows - trusted_count(rows), max(5, rows // 20))


def _usable(values: Array, product: bool) -> bool:
    if product and np.count_nonzero(values) < trusted_count(len(values)):
        return False
    return bool(np.ptp(np.abs(values) if product else values) > 0)


def _scale(values: Array, product: bool) -> Array:
    """For a product, logarithms. A zero becomes a small number, and is trimmed if that matters."""
    if not product:
        return values
    sizes = np.abs(values)
    return np.log(np.where(sizes > 0, sizes, 1e-3 * sizes.mean(axis=0) + 1e-300))


def _step(values: Array) -> float:
    for decimals in range(7):
        scaled = values * 10.0**decimals
        if (
            np.abs(scaled - np.rint(scaled)) <= np.minimum(2e-7 * np.abs(scaled), 0.01)
        ).mean() > 0.85:
            return 10.0**-decimals
    return 0.0


def _plainest(found: Identity, values: Mapping[str, Array]) -> Identity:
    """Solved for the member that makes it simplest: for a product, the one with most digits."""
    weights = {found.subject: -1.0, **found.weights}
    if found.product:
        powers = np.abs(list(weights.values()))
        whole = [
            name for name in weights if (np.round(powers / abs(weights[name]), 9) % 1 == 0).all()
        ]

        def fineness(name: str) -> tuple[float, int, str]:
            below = sum(weight * weights[name] > 0 for weight in weights.values())
            return found.steps[name] / np.abs(values[name]).mean(), below, name

        subject = min(whole or [found.subject], key=fineness)
        by = -weights.pop(subject)
        constant = np.sign(found.constant) * abs(found.constant) ** (1 / by)
        others = {name: weight / by for name, weight in weights.items()}
    else:
        terms = weights | ({"": found.constant} if found.constant else {})
        subject, others = plainest(terms, {name: 1e-9 * abs(each) for name, each in terms.items()})
        by, constant = weights[subject], others.pop("", 0.0)
    order = list(values)
    others = dict(sorted(others.items(), key=lambda item: (item[1] < 0, order.index(item[0]))))
    return replace(
        found,
        subject=subject,
        weights=others,
        constant=float(constant),
        slack=found.slack / abs(by),
    )

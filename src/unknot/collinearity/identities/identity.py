"""A formula among variables, and the rows that break it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from unknot.collinearity.dependencies import sum_text
from unknot.collinearity.identities.trimmed_regression import trusted_count
from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.formula.syntax import Name
from unknot.models.model import Model
from unknot.models.rows import rows_for, usable
from unknot.output.words import plain

_MOST_LISTED = 1000


@dataclass(frozen=True)
class Identity:
    """subject = constant + Σ weight × variable, or constant × Π variable ^ weight - shift."""

    subject: str
    weights: Mapping[str, float]
    constant: float
    product: bool
    steps: Mapping[str, float]
    """The unit to which each variable is rounded, or 0 where that plays no part."""
    slack: float
    """The difference still allowed beyond rounding: as a share, for a product."""
    exact: bool = True
    """Whether rounding accounts for all the differences."""
    shift: float = 0.0

    @property
    def variables(self) -> list[str]:
        return [self.subject, *self.weights]

    @property
    def is_linear(self) -> bool:
        """A sum, or one variable in other units."""
        return not self.product or [*self.weights.values()] == [1]

    @property
    def is_polynomial(self) -> bool:
        """Whether it is a stored power or interaction."""
        return not self.is_linear and self.constant > 0 and {*self.weights.values()} <= {1, 2, 3, 4}

    def expected(self, values: Mapping[str, Array]) -> Array:
        if self.product:
            factors = [values[name] ** power for name, power in self.weights.items()]
            return self.constant * np.prod(factors, axis=0) - self.shift
        terms = [values[name] * weight for name, weight in self.weights.items()]
        return self.constant + np.sum(terms, axis=0)

    def misses(self, values: Mapping[str, Array]) -> Array:
        """How far each row is from the formula, where 1 is as far as is allowed."""
        with np.errstate(all="ignore"):
            expected = self.expected(values)
            room = self.slack + sum(
                abs(weight) * self.steps[name] / 2 / (np.abs(values[name]) if self.product else 1)
                for name, weight in self.weights.items()
            )
            room *= 1.1 * np.abs(expected + self.shift) if self.product else 1
            return np.abs(values[self.subject] - expected) / (room + self.steps[self.subject] / 2)

    def __str__(self) -> str:
        weights = dict(sorted(self.weights.items(), key=lambda item: item[1] < 0))
        if not self.product:
            constant = {"": self.constant} if self.constant else {}
            leads = self.constant > 0 > max(weights.values())
            terms = constant | weights if leads else weights | constant
            return f"{self.subject} = {sum_text(terms)}"
        raised = {
            name: name if abs(power) == 1 else f"{name}^{plain(abs(power), 3)}"
            for name, power in weights.items()
        }
        above = [text for name, text in raised.items() if weights[name] > 0]
        below = [text for name, text in raised.items() if weights[name] < 0]
        if (factor := plain(self.constant)) != "1" or not above:
            above.insert(0, factor)
        text = f"{self.subject} = {' / '.join([' × '.join(above), *below])}"
        sign = "-" if self.shift > 0 else "+"
        return f"{text} {sign} {plain(abs(self.shift))}" if self.shift else text


@dataclass(frozen=True, eq=False)
class Breaks:
    """How many of a model's rows break a formula, and the first thousand of them."""

    count: int
    rows: Array
    misses: Array
    expected: Array
    values: Array
    """A column for each of the formula's variables."""

    def are_few(self, n: int) -> bool:
        return self.count <= min(n - trusted_count(n), max(5, n // 20))


def breaks(model: Model, identity: Identity) -> Breaks:
    def step(batch: Batch) -> tuple[int, Array]:
        values = {name: np.asarray(batch[name], dtype=float) for name in identity.variables}
        misses = identity.misses(values)
        wrong = misses > 1
        if wrong.any():
            wrong &= usable(model, batch)
        table = np.column_stack([batch.rows, misses, identity.expected(values), *values.values()])
        return int(wrong.sum()), table[wrong][:_MOST_LISTED]

    def merge(left: tuple[int, Array], right: tuple[int, Array]) -> tuple[int, Array]:
        return left[0] + right[0], np.vstack([left[1], right[1]])[:_MOST_LISTED]

    count, table = rows_for(model, list(map(Name, identity.variables))).run(step, merge)
    return Breaks(count, table[:, 0].astype(int), table[:, 1], table[:, 2], table[:, 3:])

"""What a family declares if its likelihood is no sum over rows of one linear predictor each."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.design.design import Design
from unknot.engine.block import DesignBlock
from unknot.engine.passes import Rows


class Expansion(NamedTuple):
    """A log-likelihood and its first two derivatives."""

    objective: float
    gradient: Array
    information: Array


class RowFit(NamedTuple):
    """The fit of one equation to a batch of rows, each at a weight of 1."""

    block: DesignBlock
    predictor: Array
    """Without any offset."""
    score: Array
    information: Array
    """Both against the linear predictor."""
    deviance: Array


Kernels = Callable[[Array, Array], Array]
"""From some rows of a batch, and trial predictors by equation, row and trial, offsets included."""


class JointLikelihood(Protocol):
    """At some `estimates`: each equation's working coefficients in turn, then any others."""

    @property
    def estimates(self) -> Array: ...

    @property
    def rows(self) -> Rows: ...

    def at(self, estimates: Array) -> Self: ...

    def expand(self) -> Expansion: ...

    def scores(self, batch: Batch) -> tuple[DesignBlock, Array]:
        """Each row's, for every parameter, at a weight of 1."""

    def fit_of(self, batch: Batch, equation: int) -> RowFit: ...

    def kernels(self, batch: Batch) -> Kernels:
        """The rows' log-likelihoods as functions of their linear predictors alone."""


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows of a model, from which a family makes its likelihood with no predictor."""

    design: Design
    rows: Rows
    counted: bool
    """Whether the weights count cases."""
    earlier: JointLikelihood | None = None
    """That of another model on the same rows, which may spare work."""
    repeats: Callable[[Batch], Array] | None = None
    """In a resample, how many rows each one stands for. The weights already hold that."""

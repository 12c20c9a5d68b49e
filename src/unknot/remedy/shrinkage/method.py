"""What ridge, the lasso and the two kinds of components have in common."""

from typing import Protocol

import numpy as np

from unknot.data.variables import Array
from unknot.remedy.shrinkage.standardized import Scaled


class Method(Protocol):
    """A family of least-squares fits with one setting: a penalty, or a number of components."""

    @property
    def keep(self) -> tuple[int, ...]:
        """The terms that it does not shrink."""

    def grid(self, scaled: Scaled, given: float | None) -> Array:
        """The settings worth trying, with any that is given, from the simplest fit onwards."""

    def slopes(self, scaled: Scaled, settings: Array, near: Array | None, exact: bool) -> Array:
        """A column of standardized slopes for each setting.

        An iterative solver starts from `near`, and goes to the last digit only if `exact`.
        """

    def cost(self, scaled: Scaled, setting: float, slopes: Array) -> float:
        """What the fit adds to the deviance in the sum that `slopes` minimizes for `scaled`."""


class NoSlopes:
    """Where every path starts: only what is not penalized is fitted."""

    keep: tuple[int, ...] = ()

    def grid(self, scaled: Scaled, given: float | None) -> Array:
        return np.zeros(1)

    def slopes(self, scaled: Scaled, settings: Array, near: Array | None, exact: bool) -> Array:
        return np.zeros((len(scaled.varying), len(settings)))

    def cost(self, scaled: Scaled, setting: float, slopes: Array) -> float:
        return 0.0

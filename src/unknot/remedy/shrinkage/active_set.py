"""The least half sum of squares + l1 Σ|b| + l2 Σb² / 2, found exactly.

With the slopes' signs fixed it is a linear system. A slope that reaches zero on the way to its
solution leaves, and once none does, the columns whose gradient exceeds the penalty join. Unlike
coordinate descent, this takes no longer for collinear columns.
"""

from dataclasses import dataclass, replace

import numpy as np

from unknot.data.variables import Array
from unknot.engine.triangular import across, inverse, squares
from unknot.remedy.shrinkage.standardized import Scaled

_JITTER = 1e-13
"""It keeps an exact dependency solvable: the step runs along that until a slope is zero."""

_UNSTABLE_VIF = 1e8
"""A VIF above which columns join one at a time, and updates lose too many digits."""


@dataclass(frozen=True, eq=False)
class Active:
    """The columns in use. From one penalty to the next few change, so the factor is updated."""

    scaled: Scaled
    l2: float
    used: Array
    cov_factor: Array
    """Times its transpose, the inverse of their cross-products, with `l2` on the diagonal."""

    @classmethod
    def of(cls, scaled: Scaled, l2: float, used: Array) -> "Active":
        active = cls(scaled, l2, used[:0], np.empty((0, 0)))
        while len(active.used) < len(used):
            active = active.joined(used[len(active.used) :])
        return active

    def joined(self, columns: Array) -> "Active":
        """With all these columns or, if that is near a dependency, with the first few."""
        size, crossed = len(self.used), self.scaled.gram[columns]
        along, own = crossed[:, self.used] @ self.cov_factor, crossed[:, columns]
        left = own - along @ along.T + self.l2 * np.eye(len(columns))
        if len(columns) == 1:
            corner = np.maximum(left, _JITTER * own) ** -0.5
        elif (corner := _stable_cov_factor(left, own.diagonal())) is None:
            return self.joined(columns[: len(columns) // 2])
        cov_factor = np.zeros((size + len(columns),) * 2)
        cov_factor[:size, :size], cov_factor[size:, size:] = self.cov_factor, corner
        cov_factor[:size, size:] = -self.cov_factor @ (along.T @ corner)
        return replace(self, used=np.append(self.used, columns), cov_factor=cov_factor)

    def without(self, leaving: Array) -> "Active":
        """`leaving` marks some of the columns in use."""
        gone, used = self.used[leaving], self.used[~leaving]
        if (squares(self.cov_factor[leaving]) * self.scaled.gram[gone, gone]).max() > _UNSTABLE_VIF:
            return self.of(self.scaled, self.l2, used)
        basis = np.linalg.qr(self.cov_factor[leaving].T).Q
        return replace(self, used=used, cov_factor=across(self.cov_factor[~leaving], basis))


def _stable_cov_factor(curvature: Array, sizes: Array) -> Array | None:
    try:
        cov_factor = inverse(np.linalg.cholesky(curvature, upper=True))
    except np.linalg.LinAlgError:
        return None
    return cov_factor if (squares(cov_factor) * sizes).max() < _UNSTABLE_VIF else None


def minimise(active: Active, l1: float, near: Array, exact: bool) -> tuple[Array, Active]:
    """From some slopes, whose columns are the active ones. `exact` mends the last digits."""
    scaled = active.scaled
    slopes, signs = near.copy(), np.sign(near)
    full_steps = 0
    for _ in range(100 + 10 * len(slopes)):
        gradient = (scaled.y - scaled.x @ slopes) @ scaled.x - active.l2 * slopes
        if full_steps:
            entering = np.flatnonzero((np.abs(gradient) > l1 * (1 + 1e-9)) & (signs == 0))
            if len(entering):
                entering = entering[np.argsort(-np.abs(gradient[entering]), kind="stable")]
                active, full_steps = active.joined(entering[: len(scaled.x)]), 0
                signs[active.used] = np.sign(np.where(slopes, slopes, gradient))[active.used]
            elif full_steps > (2 if exact else 0):
                break
        used = active.used
        step = active.cov_factor @ ((gradient[used] - l1 * signs[used]) @ active.cov_factor)
        crossing = (slopes[used] + step) * signs[used] < 0
        shares = np.divide(-slopes[used], step, out=np.ones(len(used)), where=crossing)
        share = shares.min(initial=1)
        slopes[used] += share * step
        full_steps = 0 if crossing.any() else full_steps + 1
        if crossing.any():
            leaving = crossing & (shares == share)
            slopes[used[leaving]] = signs[used[leaving]] = 0
            active = active.without(leaving)
    return slopes, active

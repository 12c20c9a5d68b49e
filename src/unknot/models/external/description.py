"""One description for every kind of model that another library fits."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from unknot.data.variables import Array
from unknot.models.external.outcomes import Response
from unknot.models.external.terms import Coding
from unknot.models.families.family import Family
from unknot.models.families.linear import UNKNOWN

ORDINARY = "Unknot describes ordinary fits only. Pass a plain .fit(), or the data and a formula."


class OwnErrors(NamedTuple):
    """Robust errors, or any others that the model's information does not give."""

    name: str
    covariance: Array
    df: float = np.inf
    kind: str | None = None
    """Unknot's name for them, if it has them too."""
    groups: Array | None = None
    """Each row's cluster, by number."""
    correction: float = 1
    """A factor for few clusters that Unknot's variances have and these lack."""
    diagonal: bool = False
    """Whether the library keeps only the variances."""


@dataclass(frozen=True, eq=False)
class ExternalFit:
    """Thresholds, variances and the like are already left out."""

    title: str
    names: list[str]
    """Of the design's columns, with the intercept if it is one of them."""
    estimates: Array
    """For those columns, in each equation in turn. Errors and covariances have the same order."""
    n: int
    response: Response
    terms: Mapping[str, Coding] = field(default_factory=dict)
    """For each column, if a formula made it."""
    design: Array | None = None
    frame: Any = None
    dropped: tuple[int, ...] = ()
    """The positions in the data of the rows that the fit left out."""
    row_labels: Any = None
    """The index of the rows that it used, as it was then."""
    errors: Array | None = None
    """Its own standard errors, unless they are robust ones."""
    other_errors: str = ""
    """Why those of a refit may differ from them, if they may."""
    robust: OwnErrors | None = None
    random_effects: bool = False
    penalized: bool = False
    converged: bool = True
    covariance: Array | None = None
    """The model-based one, which gives the VIFs whatever the errors."""
    score: Array | None = None
    """The log-likelihood's gradient at the estimates, for a kind that cannot be refitted."""
    events: float = np.nan
    family: Family = UNKNOWN
    """What the model is called, and how its effects read."""
    refit: bool = False
    """Whether that family gives the same fit here."""
    weights: Array | None = None
    offset: Array | None = None
    notes: tuple[str, ...] = ()

    @property
    def baseline(self) -> bool:
        """Whether thresholds or a baseline hazard stand in for an intercept."""
        return self.response.outcome.has_baseline


def inverted(information: Array) -> Array:
    information = np.nan_to_num(information, posinf=0, neginf=0)  # As when a fit has diverged.
    scale = np.sqrt(np.abs(information.diagonal()))
    scales = np.outer(*[np.where(scale > 0, scale, 1)] * 2)
    return np.linalg.pinv(information / scales, hermitian=True) / scales

"""The fit of a family that has more parameters than its design has columns."""

from copy import copy
from dataclasses import dataclass, replace

from unknot.data.source import Source
from unknot.data.variables import Array
from unknot.models.families.joint import JointLikelihood
from unknot.models.regression import Regression


@dataclass(frozen=True, eq=False)
class Parameters:
    """All that a joint likelihood estimates, as regressions with a column for each."""

    likelihood: JointLikelihood
    """At the estimates."""
    base: Regression
    """Under the information with no predictor."""
    fit: Regression
    equations: tuple[Regression, ...]
    """For the design's columns in each equation, with all other parameters profiled out."""
    direction: Array | None = None
    """In which the likelihood rises for ever, if there is one."""

    def reading(self, source: Source) -> "Parameters":
        """From another copy of the same rows, with all that the likelihood has worked out."""
        likelihood = copy(self.likelihood)
        vars(likelihood)["rows"] = replace(likelihood.rows, source=source)
        return replace(self, likelihood=likelihood)

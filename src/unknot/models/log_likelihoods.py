"""A joint likelihood on some of a model's rows, and its value at many sets of parameters."""

from collections.abc import Callable

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.models.families.cox import PartialLikelihood
from unknot.models.families.joint import JointLikelihood, Sample
from unknot.models.model import Model
from unknot.models.rows import weighted_by

_CELLS = 4_000_000
"""Events times sets of parameters that are worked on at once."""


def likelihood_of(model: Model, chosen: Callable[[Batch], Array] | None = None) -> JointLikelihood:
    """On all of the model's rows, or on those chosen."""
    assert model.family.joint
    if chosen is None:
        assert model.parameters
        return model.parameters.likelihood
    design, source = weighted_by(model, chosen)
    return model.family.joint(Sample(design, design.rows(source), model.counted))


def log_likelihoods(likelihood: JointLikelihood, estimates: Array) -> Array:
    """For each column of parameters."""
    if not isinstance(likelihood, PartialLikelihood):
        return np.array([likelihood.at(each).expand().objective for each in estimates.T])
    width = max(_CELLS // int(likelihood.risk_sets.counts.sum()), 1)
    parts = np.split(estimates, range(width, estimates.shape[1], width), axis=1)
    return np.concatenate([likelihood.objectives(each) for each in parts])

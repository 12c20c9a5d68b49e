"""The thresholds of an ordinal model, as R's ordinal::clm gives them."""

from itertools import pairwise
from typing import Any

import numpy as np

from unknot.design.outcome import OutcomeKind
from unknot.inference.kinds import infer
from unknot.models.equations import joint
from unknot.models.model import Model


def thresholds(model: Model) -> dict[str, Any]:
    """It is empty for any other model."""
    design, outcome = model.design, model.design.outcome
    if not (outcome and outcome.categories and outcome.kind is OutcomeKind.ORDERED):
        return {}
    names = [f"{lower}|{upper}" for lower, upper in pairwise(outcome.categories.names)]
    intercept = design.centring.to_working_weights(np.eye(1, len(design.columns)))
    rows = np.hstack([-intercept.repeat(len(names), axis=0), np.eye(len(names))[:, 1:]])
    table = infer(joint(model)).contrast(rows)
    keys = "estimate", "std_error", "ci_low", "ci_high"
    return {"name": names} | {key: table[key] for key in keys}

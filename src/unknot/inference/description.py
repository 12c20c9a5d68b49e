"""What a model's errors allow for, in the words that every analysis uses."""

import numpy as np

from unknot.models.model import Model
from unknot.models.resampling import units
from unknot.output.words import counted, listed


def allowed_for(model: Model) -> str:
    """To follow "errors that allow for". It is for robust errors only."""
    spec = model.spec
    if model.survey:
        parts = [f"weights {spec.weights}" if spec.weights else "equal weights"]
        if spec.strata:
            count = np.count_nonzero(model.survey.sizes)
            parts.append(f"{count:,} {'stratum' if count == 1 else 'strata'} of {spec.strata}")
        if spec.cluster:
            units_drawn = counted(int(model.survey.sizes.sum()), "sampling unit")
            parts.append(f"{units_drawn} of {spec.cluster}")
        return f"the survey's design ({listed(parts)})"
    if spec.cluster:
        clusters = f"{unit_count(model):,} clusters of {spec.cluster}"
        return f"correlation within {clusters} ({model.errors})"
    return f"unequal variance ({model.errors})"


def errors_name(model: Model) -> str:
    """A few words on the kind of robust errors, for brackets and captions."""
    if model.survey:
        return "design-based"
    return f"{'clustered' if model.clusters else 'robust'}, {model.errors}"


def unit_name(model: Model) -> str:
    """What the model takes to be independent, and what folds and resamples keep whole."""
    if not model.clusters:
        return "rows"
    return "sampling units" if model.survey else "clusters"


def unit_count(model: Model) -> int:
    if not model.clusters:
        return model.n
    return model.remember("unit count", lambda: int(units(model).sum()))

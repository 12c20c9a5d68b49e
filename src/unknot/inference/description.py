"""What a model's errors allow for, in the words that every analysis uses."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from unknot.inference.kinds import infer
from unknot.models.clusters import Clusters
from unknot.models.model import Model
from unknot.models.options import HAC
from unknot.models.resampling import grouping, in_time_order, units
from unknot.output.words import counted, listed

_CORRECTIONS = {
    "HC2": "CR2, with Satterthwaite's degrees of freedom",
    "HC3": "CR3, the cluster jackknife",
}


def allowed_for(model: Model, others: Sequence[Model] = ()) -> str:
    """To follow "errors that allow for". It is for robust errors only.

    `others` are the models of a comparison, in order.
    """
    spec = model.spec
    if model.survey:
        parts = [f"sampling weights {spec.weights}" if spec.weights else "equal weights"]
        if spec.strata:
            count = np.count_nonzero(model.survey.sizes)
            parts.append(f"{count:,} {'stratum' if count == 1 else 'strata'} of {spec.strata}")
        if spec.cluster:
            units_drawn = counted(int(model.survey.sizes.sum()), "sampling unit")
            parts.append(f"{units_drawn} of {spec.cluster}")
        return f"the survey's design ({listed(parts)})"
    if model.clusters:
        ways = model.clusters.ways or (model.clusters,)
        clusters = (f"{unit_count(_by(model, way)):,} clusters of {way.name}" for way in ways)
        kind = model.errors if ways[1:] else _CORRECTIONS.get(model.errors, model.errors)
        return f"correlation within {' and within '.join(clusters)} ({kind})"
    if spec.errors == HAC:
        method = "Driscoll-Kraay" if unit_count(model) < model.n else "Newey-West"
        order = spec.time or "the rows"
        method += _lags(others or [model])
        return f"unequal variance and autocorrelation in the order of {order} ({method})"
    return f"unequal variance ({model.errors})"


def _lags(models: Sequence[Model]) -> str:
    lags = [infer(each).covariance.lags or each.spec.lags or 0 for each in models]
    if len({*lags}) > 1:
        each = (f"{counted(count, 'lag')} in model {at}" for at, count in enumerate(lags, 1))
        return f", {listed(each)}"
    unchosen = models[0].spec.lags is None and infer(models[0]).covariance.lags is None
    return "" if unchosen else f", {counted(lags[0], 'lag')}"


def _by(model: Model, way: Clusters) -> Model:
    return model if way is model.clusters else replace(model, clusters=way)


def errors_name(model: Model) -> str:
    """A few words on the kind of robust errors, for brackets and captions."""
    if model.survey:
        return "design-based"
    return f"{'clustered' if model.clusters else 'robust'}, {model.errors}"


def unit_name(model: Model) -> str:
    """What the model takes to be independent, and what folds and resamples keep whole."""
    if not model.clusters:
        return "times" if in_time_order(model) else "rows"
    return "sampling units" if model.survey else "clusters"


def folds_are(model: Model) -> str:
    """What is kept together, to follow "folds" or "cross-validation". Empty for single rows."""
    if in_time_order(model):
        return (
            f" of contiguous blocks in the order of {model.spec.time or 'the rows'}, each "
            "predicted from later blocks as well as earlier ones"
        )
    return f" of whole clusters of {model.clusters.name}" if model.clusters else ""


def unit_count(model: Model) -> int:
    if not grouping(model):
        return model.n
    return model.remember("unit count", lambda: int(units(model).sum()))

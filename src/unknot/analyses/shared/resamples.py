"""What a bootstrap draws, in words."""

from unknot.errors import InputError
from unknot.formula.survival import surv_in
from unknot.models.model import Model
from unknot.models.resampling import block_length, grouping, in_time_order, units


def resampled_units(model: Model) -> str:
    if in_time_order(model):
        return f"blocks of {block_length(model):,} consecutive times"
    if not model.clusters:
        return "the rows"
    if (count := units(model).sum()) < 2:
        raise InputError(f"'{model.clusters.name}' has one value, so no clusters can be resampled.")
    return f"the {count:,} whole clusters of {model.clusters.name}"


def split_subjects(model: Model) -> str | None:
    """A caution, if each row is a stretch of follow-up from a start to a stop."""
    surv = surv_in(model.design.formula.outcome)
    if not (surv and surv.start) or grouping(model):
        return None
    return (
        "Rows are resampled one by one. If a subject has several, name the subject in cluster, to "
        "keep them together."
    )

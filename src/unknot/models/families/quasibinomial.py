"""Proportions whose variance is some multiple of the binomial's."""

from dataclasses import replace

from unknot.data.variables import Array
from unknot.models.families.family import Support
from unknot.models.families.logistic import LOGISTIC


def _excludes(outcome: Array, weighted: bool) -> Array:
    return (outcome < 0) | (outcome > 1)


QUASIBINOMIAL = replace(
    LOGISTIC,
    name="quasibinomial",
    title="quasi-binomial",
    log_likelihood=None,
    support=Support(_excludes, "proportions from 0 to 1, or cbind(events, others)"),
    fixed_dispersion=False,
    quasi_of=LOGISTIC,
    for_groups=None,
)

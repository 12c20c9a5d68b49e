"""Whether a variable is missing by design, in just the rows that another column marks."""

from typing import NamedTuple

import numpy as np

from unknot.data.column_names import names_age, names_time
from unknot.data.source import Batch
from unknot.data.variables import Labels, gaps
from unknot.errors import InputError
from unknot.models.samples import MOST_VARIABLES

_FEWEST = 15
_NEARLY_ALL = 0.9


class Division(NamedTuple):
    name: str
    other: str
    start: float | None
    """The value of the other from which it is recorded. None if it is where the other is not."""


def division_of(sample: Batch, name: str) -> Division | None:
    """Only a start counts: gaps after some time or age may be due to dropout."""
    absent = gaps(sample[name])
    if min(absent.sum(), (~absent).sum()) < _FEWEST:
        return None
    for other in sample.source.names[:MOST_VARIABLES]:
        try:
            values = sample[other]
        except InputError:  # The model itself does not use it.
            continue
        known = ~gaps(values)
        if isinstance(values, Labels) or other == name:
            continue
        if not known[~absent].any() and known[absent].mean() >= _NEARLY_ALL:
            return Division(name, other, None)
        is_ordered = known.all() and (names_age(other) or names_time(other))
        if is_ordered and np.mean(values[absent] < (start := values[~absent].min())) >= _NEARLY_ALL:
            return Division(name, other, float(start))
    return None

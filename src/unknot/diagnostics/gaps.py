"""Whether a variable is missing by design, in just the rows that another column marks.

Most such columns, as a day of dropout is, mark a loss that can bias. So only two kinds count.
"""

from typing import NamedTuple

import numpy as np

from unknot.data.column_names import names_age, names_dose, names_time
from unknot.data.source import Batch
from unknot.data.variables import Labels, gaps
from unknot.errors import InputError

_FEWEST = 15
_NEARLY_ALL = 0.9


class DosingRows(NamedTuple):
    """A record that has a row for each dose, and one for each sample."""

    other: str


class LateStart(NamedTuple):
    """A variable that is recorded only from some age or time."""

    other: str
    start: float


def division_of(sample: Batch, name: str) -> DosingRows | LateStart | None:
    absent, source = gaps(sample[name]), sample.source
    if min(absent.sum(), (~absent).sum()) < _FEWEST:
        return None
    for other in (e for e in source.names if names_dose(e) or names_age(e) or names_time(e)):
        try:
            values = sample[other]
        except InputError:  # The model itself does not use it.
            continue
        if isinstance(values, Labels) or other == name or source.variable(other).temporal:
            continue
        known = ~gaps(values)
        if names_dose(other):
            if not known[~absent].any() and known[absent].mean() >= _NEARLY_ALL:
                return DosingRows(other)
        elif known.all() and np.mean(values[absent] < values[~absent].min()) >= _NEARLY_ALL:
            return LateStart(other, float(values[~absent].min()))
    return None

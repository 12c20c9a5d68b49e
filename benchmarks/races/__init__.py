"""A race is a function that makes its data and returns a `Race`. Its module lists it in RACES."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Race(NamedTuple):
    """Each side goes from a data frame, or a file, to finished tables."""

    work: str
    peer: str
    theirs: Callable[[], object]
    ours: Callable[[], object]
    target: float | None = None
    """How many times faster than the peer Unknot is meant to be."""


def split(data):
    return data.drop(columns="y"), data["y"]


def censored(data):
    """A linear model's data, with a time in days and a status in place of its outcome."""
    x, y = split(data)
    random = np.random.default_rng(2)
    event, end = random.exponential(np.exp(-y / 2)), random.exponential(2, len(y))
    return x.assign(time=np.ceil(365 * np.minimum(event, end)), status=1 * (event <= end))


def spelt_out(names):
    """A formula for statsmodels, which has no `.`."""
    return "y ~ " + " + ".join(names)

"""Grouped counts in the rows: how many trials each holds, and which counts are possible."""

import numpy as np

from unknot.data.source import Batch, Source
from unknot.data.variables import Array
from unknot.errors import InputError
from unknot.formula.evaluate import events_and_trials, is_categorical, numbers
from unknot.formula.functions import LEARNT
from unknot.formula.syntax import Call, Name, bare, unquoted, walk
from unknot.formula.terms import Formula
from unknot.formula.trials import Trials, trials_in

_ROUNDING = 1e-3
"""As in R, a count may be this far from whole, as a rate times a total often is."""


def trials_of(formula: Formula, batch: Batch) -> Array | None:
    """How many each row holds, if the outcome is grouped."""
    if (trials := trials_in(formula.outcome)) is None:
        return None
    return events_and_trials(trials, batch)[1]


def check_numeric(trials: Trials, source: Source) -> None:
    for count in trials:
        is_text = isinstance(bare(count), Name) and is_categorical(count, source)
        if is_text or any(isinstance(it, Call) and it.function in LEARNT for it in walk(count)):
            raise InputError(f"cbind needs two counts, and {count} is not one.")


def check_counts(trials: Trials, batch: Batch, used: Array) -> None:
    for count in trials:
        values = numbers(count, batch, {})
        fractional = np.abs(values - values.round()) > _ROUNDING
        if not (wrong := used & (fractional | (values < -_ROUNDING))).any():
            continue
        at = int(wrong.argmax())
        if fractional[at]:
            cause = "cbind needs whole counts of the events and of the others"
            way_out = "Fit a proportion with its number of trials as weights."
        else:
            cause = "a count cannot be negative"
            way_out = "Correct it or, if it is a code, make it missing."
            if not isinstance(bare(count), Name):
                way_out = "Check that the events do not outnumber their total."
        raise InputError(
            f"{unquoted(count)} is {values[at]:g} in row {batch.rows[at]:,}, but {cause}. {way_out}"
        )

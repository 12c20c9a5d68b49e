"""A time and a status among the data's columns, of which a model's outcome is only one."""

import re
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from unknot.data.column_names import (
    names_duration,
    names_follow_up,
    names_no_event,
    names_status,
    stem,
)
from unknot.data.source import Source
from unknot.data.variables import Array, Labels, gaps
from unknot.errors import InputError
from unknot.formula.syntax import Chain, Constant, Name, Node
from unknot.models.excerpts import excerpt
from unknot.models.model import Model

_NO_EVENT = re.compile(r"alive|cens|surviv|living|^a$", re.IGNORECASE)
_ANSWERS = {"no": 0, "n": 0, "false": 0, "yes": 1, "y": 1, "true": 1}
_MOST_STATES = 4
_MOST_TRIED = 3
_FEWEST_TIMES = 8
_KNOWN = 0.7
_MOST_ZEROS = 0.1
_SHORTER = 0.15
_CALENDAR_YEARS = (1800, 2100)


class FollowUp(NamedTuple):
    time: str
    status: str
    event: Node
    """The status as `Surv` is to be given it: the column, or a condition on it."""
    event_value: Constant
    times: Array
    """In an excerpt of the rows."""
    events: Array
    censored: Array
    """A row that is neither has an event of another kind."""


def status_beside(model: Model, time: str) -> FollowUp | None:
    """For an outcome that may be a time, the column that says which times ended in an event."""
    if not names_duration(time):
        return None
    source = model.source
    times = [name for name in source.names if names_duration(name)]
    for _, status in _likeliest(source, [time], source.names):
        is_its_own = _likeliest(source, times, [status])[0][0] == time or stem(time) == stem(status)
        if is_its_own and (found := follow_up_in(model, time, status)):
            return found
    return None


def time_beside(model: Model, status: str) -> FollowUp | None:
    """For an outcome that may be an event, the time for which each row was followed."""
    used = model.design.formula.variables
    times = [name for name in model.source.names if names_duration(name)]
    if any(name in used and _belong_together(name, status) for name in times):
        return None
    pairs = _likeliest(model.source, times, [status])
    found = next(filter(None, (follow_up_in(model, *pair) for pair in pairs)), None)
    if found or any(map(names_status, model.source.names)):
        return found
    # An event that is named for a disease shows itself by ending the follow-up.
    plain = (name for name in times if names_follow_up(name) and name not in used)
    tried = filter(None, (follow_up_in(model, name, status) for name in plain))
    return next(filter(_ends_early, tried), None)


def _ends_early(found: FollowUp) -> bool:
    ended, others = found.times[found.events], found.times[found.censored]
    error = found.times.std() * np.sqrt(1 / len(ended) + 1 / len(others))
    return bool(others.mean() - ended.mean() >= max(3 * error, _SHORTER * others.mean()))


def _likeliest(
    source: Source, times: Sequence[str], states: Sequence[str]
) -> list[tuple[str, str]]:
    """First by a shared name, and then by the status coming just after the time."""

    def remoteness(pair: tuple[str, str]) -> tuple[bool, float]:
        time, status = pair
        gap = source.names.index(status) - source.names.index(time)
        return not (stem(time) and stem(time) == stem(status)), abs(gap - 0.5)

    pairs = (pair for pair in product(times, states) if _belong_together(*pair))
    return sorted(pairs, key=remoteness)[:_MOST_TRIED]


def _belong_together(time: str, status: str) -> bool:
    """An initial, as in `dtime`, does not make it the time of something else."""
    if time == status:
        return False
    if not names_status(status):  # As `stroke` beside `time_to_stroke`.
        return bool(stem(time)) and stem(time) == stem(status) and not names_duration(status)
    return stem(time) == stem(status) or (not stem(status) and len(stem(time)) <= 1)


def follow_up_in(model: Model, time: str, status: str) -> FollowUp | None:
    try:
        if any(each.temporal == "date" for each in model.source.variables([time, status])):
            return None
    except InputError:  # The model itself does not use that column.
        return None
    rows = excerpt(model, [time, status]).whole
    times, states = rows[time], rows[status]
    known = ~(gaps(times) | gaps(states))
    if isinstance(times, Labels) or known.mean() < _KNOWN or not _are_durations(time, times[known]):
        return None
    times, states = times[known], states[known]
    present, codes = np.unique(
        states.codes if isinstance(states, Labels) else states, return_inverse=True
    )
    if not 2 <= len(present) <= _MOST_STATES:
        return None
    values = [states.levels[at] for at in present] if isinstance(states, Labels) else [*present]
    mean_times = np.bincount(codes, times) / np.bincount(codes)
    if (censored := _censored_state(status, values, mean_times)) is None:
        return None
    event = int(np.bincount(codes[codes != censored]).argmax())
    if not names_status(status) and mean_times[event] >= mean_times[censored]:
        return None
    value = Constant(values[event] if isinstance(states, Labels) else float(values[event]))
    is_usual = values in ([0, 1], [1, 2], ["FALSE", "TRUE"]) and event == 1
    written = Name(status) if is_usual else Chain((Name(status), value), ("==",))
    return FollowUp(time, status, written, value, times, codes == event, codes == censored)


def _are_durations(name: str, times: Array) -> bool:
    low, high = times.min(), times.max()
    are_years = _CALENDAR_YEARS[0] <= low and high <= _CALENDAR_YEARS[1]
    are_months = name.lower() == "month" and (low, high) == (1, 12)
    varied = len(np.unique(times)) >= _FEWEST_TIMES
    return bool(
        low >= 0 and varied and not (are_years or are_months) and np.mean(times == 0) <= _MOST_ZEROS
    )


def _censored_state(name: str, values: list[str] | list[float], mean_times: Array) -> int | None:
    """By its label or by convention. Where there is none, censored times are the longer."""
    labels = [each for each in values if isinstance(each, str)]
    if said := [at for at, label in enumerate(labels) if _NO_EVENT.search(label)]:
        return said[0] if len(said) == 1 else None
    numbers = [_ANSWERS.get(each.lower(), -1) if isinstance(each, str) else each for each in values]
    if not {*numbers} <= {*range(_MOST_STATES)}:
        return None
    if names_no_event(name):
        return numbers.index(1) if {*numbers} == {0, 1} else None
    if "cens" in name.lower() or (len(numbers) > 2 and 0 not in numbers):
        return int(mean_times.argmax())
    return numbers.index(min(numbers))

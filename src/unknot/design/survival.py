"""A censored outcome in the rows: which status is the event, and which times are possible."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unknot.data.source import Batch, Source
from unknot.data.variables import Array
from unknot.engine.passes import Rows
from unknot.errors import InputError
from unknot.formula.evaluate import Learnt, is_categorical, labels, numbers
from unknot.formula.survival import Surv
from unknot.formula.syntax import Name, Node, bare, level_name, names_in, unquoted
from unknot.output.words import listed

_MOST_CODES = 7
_NO_EVENT = re.compile(r"(no|not|none|alive|living|survived|censored)\b", re.IGNORECASE)
"""Labels that belie their codes, as in a file with 1 for Dead and 2 for Alive."""
_Codes = dict[float | str, str]
"""Each value of a status, with its name. A value is text only if it stands for no number."""


@dataclass(frozen=True, eq=False)
class Survival:
    parts: Surv
    event_code: float = 1
    event: str = ""
    """As people read it, such as "status = 2". It is empty if no row is censored by a status."""

    def times(self, batch: Batch, learnt: Learnt) -> tuple[Array | None, Array]:
        """A row is at risk after its start, if it has one, up to and at its stop."""
        start, stop = self.parts.start, numbers(self.parts.stop, batch, learnt)
        return None if start is None else numbers(start, batch, learnt), stop

    def events(self, batch: Batch, learnt: Learnt) -> Array:
        """1 or 0, and not finite where a time or the status is missing."""
        start, stop = self.times(batch, learnt)
        gaps = 0 * (stop if start is None else stop - start)
        if self.parts.status is None:
            return gaps + 1
        if not is_categorical(self.parts.status, batch.source):
            return gaps + numbers(self.parts.status, batch, learnt) - (self.event_code - 1)
        coded = labels(self.parts.status, batch, learnt)
        is_event = [each == self.event_code for each in coded.numbers or _digits(coded.levels)]
        return gaps + np.array([*is_event, np.nan])[coded.codes]

    def check_times(self, start: Array | None, stop: Array, rows: Array) -> None:
        name = unquoted(self.parts.stop)
        if start is None and (wrong := stop < 0).any():
            at = wrong.argmax()
            raise InputError(
                f"{name} is {stop[at]:g} in row {rows[at]:,}, but a time to an event cannot be "
                "negative. Correct it or, if it is a code, make it missing."
            )
        if start is not None and (wrong := stop <= start).any():
            at = wrong.argmax()
            raise InputError(
                f"Row {rows[at]:,} starts at {start[at]:g} and stops at {stop[at]:g}, so it is "
                "never at risk. Correct any such row, or keep them out with the subset "
                f"{self.parts.stop} > {self.parts.start}, which also drops their events."
            )


def learn_survival(parts: Surv, source: Source, learnt: Learnt) -> Survival:
    """As in R, the coding is judged on all the rows: a subset may hold only the 1s of 1 and 2."""
    for time in filter(None, [parts.start, parts.stop]):
        if is_categorical(time, source):
            raise InputError(
                f"{time} is categorical, but Surv needs the time there, and the status last."
            )
    stop = bare(parts.stop)
    if not parts.start and isinstance(stop, Name) and source.variable(stop.name).temporal == "date":
        raise InputError(
            f"{stop} holds dates, but Surv needs the time since each row's start. Subtract the "
            f"date of entry, as in {stop} - entry."
        )
    if (status := parts.status) is None:
        return Survival(parts)
    codes = Rows(source, names_in(status), 1).run(
        lambda batch: _codes(status, batch, learnt), lambda left, right: left | right
    )
    code = 2 if 2 in codes else 1
    is_coded = codes.keys() <= {0, 1} or codes.keys() <= {1, 2}
    if not is_coded or (len(codes) == 2 and _NO_EVENT.match(codes[code])):
        raise InputError(_unclear(parts, status, codes, is_categorical(status, source)))
    name = codes.get(code, "1")
    title = unquoted(bare(status))
    is_condition = name == "TRUE" or "FALSE" in codes.values()
    return Survival(parts, code, title if is_condition else f"{title} = {name}")


def _codes(status: Node, batch: Batch, learnt: Learnt) -> _Codes:
    if not is_categorical(status, batch.source):
        values = np.unique(numbers(status, batch, learnt))
        few = values[np.isfinite(values)][:_MOST_CODES].tolist()
        return {value: level_name(value) for value in few}
    coded = labels(status, batch, learnt)
    found = np.unique(coded.codes[coded.codes >= 0])[:_MOST_CODES].tolist()
    codes = coded.numbers or _digits(coded.levels)
    return {codes[at]: coded.levels[at] for at in found}


def _digits(levels: Sequence[str]) -> list[float | str]:
    """A data frame's categories may be the codes themselves."""
    return [float(level) if re.fullmatch(r"[012](\.0)?", level) else level for level in levels]


def _unclear(parts: Surv, status: Node, codes: _Codes, is_text: bool) -> str:
    if len(codes) >= _MOST_CODES:
        return f"{status} has too many values to be a status. In Surv, the status comes last."
    values = sorted(codes, key=str)
    last = min((codes[each] for each in values[::-1]), key=lambda name: bool(_NO_EVENT.match(name)))
    level = f'"{last}"' if is_text else last
    times = ", ".join(map(str, filter(None, [parts.start, parts.stop])))
    return (
        f"{status} has the values {listed(codes[each] for each in values)}, so it is "
        f"not clear which is the event. Name it, as in Surv({times}, {status} == {level}); the "
        "others are then censored."
    )

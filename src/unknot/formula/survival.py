"""A censored outcome and its strata, written as for R's survival package."""

from typing import NamedTuple

from unknot.errors import InputError
from unknot.formula.syntax import Call, Node

SURV, STRATA = "Surv", "strata"
_USAGE = "Surv(time, status) or Surv(start, stop, status)"


class Surv(NamedTuple):
    stop: Node
    status: Node | None = None
    """None if every row ends in the event."""
    start: Node | None = None


def surv_in(outcome: Node | None) -> Surv | None:
    if not (isinstance(outcome, Call) and outcome.function == SURV):
        return None
    named = {keyword: value for keyword, value in outcome.arguments if keyword}
    free = [key for key in ("time", "time2", "event") if key not in named]
    unnamed = [value for keyword, value in outcome.arguments if not keyword]
    match named | dict(zip(free, unnamed, strict=False)):
        case given if len(given) < len(outcome.arguments):
            pass
        case {"time": start, "time2": stop, "event": status, **rest} if not rest:
            return Surv(stop, status, start)
        case {"time": stop, **rest} if len(rest) < 2 and rest.keys() <= {"time2", "event"}:
            return Surv(stop, *rest.values())
    raise InputError(f"{outcome} must be {_USAGE}. Only right censoring can be fitted.")


def is_strata(part: Node) -> bool:
    return isinstance(part, Call) and part.function == STRATA

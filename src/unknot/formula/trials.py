"""Events out of so many trials, written as for R's glm: cbind(events, others)."""

from typing import NamedTuple

from unknot.errors import InputError
from unknot.formula.syntax import Call, Node

CBIND = "cbind"


class Trials(NamedTuple):
    events: Node
    others: Node


def trials_in(outcome: Node | None) -> Trials | None:
    if not (isinstance(outcome, Call) and outcome.function == CBIND):
        return None
    if len(outcome.arguments) != 2:
        raise InputError(
            f"{outcome} must have two counts, as in cbind(events, total - events). Several "
            "outcomes are fitted one at a time."
        )
    return Trials(*(value for _, value in outcome.arguments))

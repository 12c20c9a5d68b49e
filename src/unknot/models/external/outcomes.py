"""The outcome of another library's fit, as one of ours."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from unknot.data.variables import Array, Labels
from unknot.design.factors import Factor
from unknot.design.outcome import Outcome, OutcomeKind
from unknot.design.survival import Survival
from unknot.formula.survival import STRATA, SURV, Surv
from unknot.formula.syntax import Call, Name, Node
from unknot.formula.trials import CBIND
from unknot.models.external.terms import level_named


@dataclass(frozen=True, eq=False)
class Response:
    outcome: Outcome
    variables: Mapping[str, Array | Labels] = field(default_factory=dict)
    """Those that it and the strata name, in the rows fitted, if the library keeps them."""
    strata: tuple[Node, ...] = ()


def measured(name: str, values: Array, centred: bool = False) -> Response:
    return Response(Outcome(Name(name), centred=centred), {name: values})


def events(name: str, values: Array) -> Response:
    """Of 0 and 1."""
    levels = Factor(Name(name), ("0", "1"), ("0", "1"), (0.0, 1.0))
    return Response(Outcome(Name(name), levels), {name: values})


def grouped(names: list[str], counts: Array) -> Response:
    """With a column of events, and one of the others."""
    node = _call(CBIND, *names)
    return Response(Outcome(node), dict(zip(names, counts.T, strict=True)))


def categories(name: str, codes: Array, levels: Iterable[Any], kind: OutcomeKind) -> Response:
    names = tuple(map(level_named, levels))
    outcome = Outcome(Name(name), kind=kind, categories=Factor(Name(name), names, names))
    values = Labels(codes, names, declared=True, ordered=kind is OutcomeKind.ORDERED)
    return Response(outcome, {name: values})


def censored(start: str | None, stop: str, status: str | None, strata: Iterable[str]) -> Response:
    """The status is 1 for an event."""
    parts = Surv(Name(stop), Name(status) if status else None, Name(start) if start else None)
    survival = Survival(parts, event=f"{status} = 1" if status else "")
    node = _call(SURV, *filter(None, [start, stop, status]))
    outcome = Outcome(node, kind=OutcomeKind.SURVIVAL, survival=survival)
    return Response(outcome, strata=tuple(_call(STRATA, name) for name in strata))


def stored(values: Array) -> Array | Labels:
    if values.dtype.kind in "biuf":
        return values.astype(float)
    levels, codes = np.unique(values.astype(str), return_inverse=True)
    return Labels(codes, tuple(levels.tolist()))


def is_binary(values: Array) -> bool:
    return bool(np.isin(values, (0, 1)).all())


def _call(function: str, *names: str) -> Call:
    return Call(function, tuple(("", Name(name)) for name in names))

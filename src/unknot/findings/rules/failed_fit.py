"""An offset that lacks its logarithm, or a fit that did not converge for some other reason."""

from dataclasses import dataclass, replace

import numpy as np

from unknot.diagnostics.scale import refitted
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence
from unknot.formula.functions import subject
from unknot.formula.syntax import Call, Name, call
from unknot.models.families.family import LOG
from unknot.models.model import Model, Need
from unknot.models.rows import gather
from unknot.models.theta import deviance_beside

_WIDEST = 15
"""Logarithms this far apart would be of amounts that differ three million times."""


@dataclass(frozen=True)
class UnloggedOffset(Evidence):
    logged: Model


@dataclass(frozen=True)
class NotConverged(Evidence):
    """Separation, which has its own finding, is not the reason."""


def find(case: Case, earlier: Earlier) -> list[UnloggedOffset | NotConverged]:
    model = case.model
    if found := _unlogged_offset(model):
        return [found]
    return [] if model.converged or model.separation else [NotConverged(severity="serious")]


def _unlogged_offset(model: Model) -> UnloggedOffset | None:
    """Its values are whole or far apart, as logarithms are not, and logging them fits better."""
    formula = model.design.formula
    if not (model.family.link == LOG and model.has(Need.FORMULA, Need.VALUES)):
        return None
    for offset in formula.offsets:
        if not (isinstance(offset, Call) and isinstance(column := subject(offset), Name)):
            continue
        values = gather(model, [column], most=2_000)[1]
        if values.min() <= 0 or ((values % 1).any() and np.ptp(values) < _WIDEST):
            continue
        mended = call("offset", call("log", column))
        offsets = tuple(mended if each == offset else each for each in formula.offsets)
        logged = refitted(model, str(replace(formula, offsets=offsets)))
        if logged and not deviance_beside(logged, model) >= 0.99 * model.deviance:
            return UnloggedOffset(logged, severity="serious", variables=[column.name])
    return None

"""A survey's weights that the model leaves out. They are a finding if a conclusion rests on it."""

from dataclasses import dataclass, replace

import numpy as np

from unknot.data.column_names import names_sampling_weight, names_weight
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence, Sign
from unknot.findings.forms import Form, shift_under
from unknot.findings.shifts import Shift
from unknot.models.building import with_spec
from unknot.models.model import Model
from unknot.models.options import SAMPLING
from unknot.models.samples import numeric_among, sample_of

_MOST_ROWS = 200_000
_UNEVEN = 8
"""How many times the median the greatest value is, as body weights are not."""


@dataclass(frozen=True)
class UnusedWeights(Evidence):
    weighted: Model
    shift: Shift


def find(case: Case, earlier: Earlier) -> list[UnusedWeights | Sign]:
    model = case.model
    unused = (each for each in model.source.names if each not in case.design.formula.variables)
    named = numeric_among(model, filter(names_weight, unused))
    if model.spec.weights or not (name := next((e for e in named if _is_sampling(model, e)), None)):
        return []
    weighted = _weighted(model, name) if case.exposure and case.goal == "explain" else None
    shift = shift_under(case, Form("weights", weighted) if weighted else None, case.exposure)
    if weighted and shift and shift.size >= 1 and shift.changes_conclusion:
        return [UnusedWeights(weighted, shift, severity="caution", variables=[name])]
    return [Sign("unused weights", f"if {name} is a survey's weight, give it as such")]


def _is_sampling(model: Model, name: str) -> bool:
    values = sample_of(model, [name])
    values = values[np.isfinite(values)]
    if not (len(values) and 0 <= values.min() < values.max()):
        return False
    return names_sampling_weight(name) or bool(values.max() > _UNEVEN * np.median(values) > 0)


def _weighted(model: Model, name: str) -> Model | None:
    if model.n > _MOST_ROWS:
        return None
    try:
        spec = replace(model.spec, errors=None, firth=False, profile=False)
        fit = with_spec(model, replace(spec, weights=name, weight_type=SAMPLING))
    except InputError:
        return None
    return fit if fit.converged else None

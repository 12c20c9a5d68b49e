"""What is described: the rows as observed, and any formula or model that picks among them."""

from collections import Counter
from typing import Any, NamedTuple

from unknot.analyses.shared.obtain import given_model, source_and_spec, unimputed
from unknot.data.source import Source
from unknot.design.screening import refuse_empty
from unknot.errors import InputError
from unknot.formula.terms import Formula
from unknot.models.model import Model, Need
from unknot.models.options import PRECISION, ModelOptions
from unknot.models.spec import Spec
from unknot.models.weights import weighed


class Subject(NamedTuple):
    source: Source
    spec: Spec
    written: Formula | None
    model: Model | None
    remarks: list[str]


def subject_of(data: Any, formula: str | None, options: ModelOptions) -> Subject:
    options, as_observed = unimputed(data, options)
    model = given_model(data, formula, options)
    source, spec = source_and_spec(data, options, model)
    if not (model.has(Need.VALUES, Need.FORMULA) if model else source.has_rows):
        raise InputError("Describing variables needs the rows themselves. Pass the data.")
    if not source.height:
        refuse_empty(0, Counter())
    written = model.design.formula if model else None
    if formula is not None:
        written = spec.formula(formula, source)
    if spec.family and not (written and written.outcome):
        raise InputError('family is for a model. Give a formula, such as "y ~ .".')
    if not model:
        spec, source = weighed(spec, written, source)
    if spec.weight_type == PRECISION and not written:
        raise InputError('Precision weights are for a model. Give a formula, such as "y ~ .".')
    return Subject(source, spec, written, model, as_observed)

"""How every analysis begins: with the model that it was given, or one fitted to the data."""

from typing import Any

from unknot.analyses.shared.results import Analysis, notes_of
from unknot.data.opening import open_source
from unknot.data.source import Source
from unknot.errors import InputError
from unknot.inference.external import external_model
from unknot.models.building import fit_formula, with_spec
from unknot.models.external.libraries import describe_fitted
from unknot.models.model import Model
from unknot.models.spec import ModelOptions, Spec
from unknot.models.subset import marked


def obtain(data: Any, formula: str | None, options: ModelOptions) -> Model:
    """A model with at least one predictor."""
    model = obtain_any(data, formula, options)
    if not model.design.formula.terms:
        raise InputError(" ".join(["There is no predictor to examine.", *notes_of(model)]))
    return model


def obtain_any(data: Any, formula: str | None, options: ModelOptions) -> Model:
    if model := given_model(data, formula, options):
        return model
    source, spec = source_and_spec(data, options)
    return fit_formula(spec, spec.formula(formula, source), source)


def source_and_spec(
    data: Any, options: ModelOptions, given: Model | None = None
) -> tuple[Source, Spec]:
    """Those of a given model, or else the data opened and the options bound to them."""
    if given:
        return given.source, given.spec
    spec = Spec().updated(options)  # First, so that a wrong option is refused at once.
    source = marked(open_source(data), spec.subset)
    return source, spec.bound(source)


def given_model(data: Any, formula: str | None, options: ModelOptions) -> Model | None:
    """The model that was passed in place of data, ours or another library's, under the options."""
    fitted = describe_fitted(data)
    if not (fitted or isinstance(data, Analysis)):
        return None
    if formula or options.get("family") or options.get("weights") or options.get("offset"):
        raise InputError(
            "A fitted model has its own formula, family, weights and offset. To change one, pass "
            "the data."
        )
    model = external_model(fitted, options) if fitted else data.model
    return with_spec(model, model.spec.updated(options))

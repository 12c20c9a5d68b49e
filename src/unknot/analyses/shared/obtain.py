"""How every analysis begins: with the model that it was given, or one fitted to the data."""

from typing import Any

from unknot.analyses.shared.imputation import NOT_IMPUTED
from unknot.analyses.shared.results import Analysis, notes_of
from unknot.data.opening import open_source
from unknot.data.source import Source
from unknot.errors import InputError
from unknot.formula.terms import Formula
from unknot.imputation.completion import imputed
from unknot.inference.external import external_model
from unknot.models.building import fit_formula, rows_under, with_spec
from unknot.models.external.libraries import describe_fitted
from unknot.models.external.pyfixest import from_pyfixest, is_pyfixest
from unknot.models.model import Model, Need
from unknot.models.options import ModelOptions
from unknot.models.spec import Spec
from unknot.models.subset import marked
from unknot.models.weights import weighed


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
    return _fitted(spec, spec.formula(formula, source), source)


def _fitted(spec: Spec, formula: Formula, source: Source) -> Model:
    spec, source = weighed(spec, formula, source)  # First, so that each case is imputed by itself.
    return fit_formula(spec, formula, imputed(spec, [formula], source))


def source_and_spec(
    data: Any, options: ModelOptions, given: Model | None = None
) -> tuple[Source, Spec]:
    """Those of a given model, or else the data opened and the options bound to them."""
    if given:
        return given.source, given.spec
    spec = Spec().updated(options)  # First, so that a wrong option is refused at once.
    source = marked(open_source(data), spec.subset)
    return source, spec.bound(source)


def unimputed(data: Any, options: ModelOptions) -> tuple[ModelOptions, list[str]]:
    """For an analysis that describes the data: its options, and a note if they were changed."""
    if options.get("impute") or (isinstance(data, Analysis) and data.model.spec.impute):
        return options | {"impute": 0}, [NOT_IMPUTED]
    return options, []


def given_model(data: Any, formula: str | None, options: ModelOptions) -> Model | None:
    """The model that was passed in place of data, ours or another library's, under the options."""
    fitted = describe_fitted(data)
    if not (fitted or isinstance(data, Analysis) or is_pyfixest(data)):
        return None
    if formula or any(options.get(name) is not None for name in ("family", "weights", "offset")):
        raise InputError(
            "A fitted model has its own formula, family, weights and offset. To change one, pass "
            "the data."
        )
    if is_pyfixest(data):
        model = from_pyfixest(data, options)
    else:
        model = external_model(fitted, options) if fitted else data.model
    spec = model.spec.updated(options)
    changed = {name for name, value in vars(spec).items() if value != getattr(model.spec, name)}
    same_fit = changed <= {"errors", "level"}
    if same_fit or not (spec.impute or model.spec.impute):
        return with_spec(model, spec)
    model.require("Multiple imputation", Need.FORMULA)
    source = rows_under(spec, model, model.source.observed)
    return _fitted(spec.bound(source), model.design.formula, source)

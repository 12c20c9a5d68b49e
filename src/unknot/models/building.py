"""A model from a formula and any kind of source, and the same model under other options."""

from dataclasses import replace

from unknot.data.source import Source
from unknot.errors import InputError
from unknot.formula.terms import Formula
from unknot.models.external.rowless import Moments, fit_moments
from unknot.models.families import quasi_of
from unknot.models.fitting import design_for, estimate, estimator_for, fit_design
from unknot.models.model import Model, Need
from unknot.models.options import HAC
from unknot.models.spec import Spec
from unknot.models.subset import marked
from unknot.models.weights import weighed


def fit_formula(spec: Spec, formula: Formula, source: Source) -> Model:
    if isinstance(source, Moments):
        return _checked(fit_moments(spec, formula, source))
    spec, source = weighed(spec, formula, source)
    return fit_design(spec, design_for(spec, formula, source), source)


def with_spec(model: Model, spec: Spec) -> Model:
    """Under other errors, another level or another estimator. It is refitted only if need be."""
    old = model.spec
    if spec == old:
        return model
    changes_design = (spec.weight_type, spec.strata) != (old.weight_type, old.strata) or (
        spec.is_survey and spec.uncertainty is not old.uncertainty
    )
    if changes_design or spec.subset != old.subset:
        model.require("Changing the subset, the strata or the weights", Need.FORMULA)
        source = rows_under(spec, model, model.source)
        return fit_formula(spec.bound(source), model.design.formula, source)
    regrouped = (spec.ways, spec.time, spec.errors == HAC) != (
        old.ways,
        old.time,
        old.errors == HAC,
    )
    if regrouped:  # Rows may come or go with their cluster ids and times.
        model.require("Changing the clusters or the order", Need.SUBMODELS, Need.VALUES)
        spec = spec.bound(model.source)
        design = model.design
        if model.has(Need.FORMULA):
            return fit_formula(spec, design.formula, model.source)
        design = replace(design, formula=replace(design.formula, auxiliary=spec.auxiliary))
        return replace(fit_design(spec, design, model.source), origin=model.origin)
    if spec.firth or spec.profile or spec.robust or (model.given and spec.errors):
        model.require("Changing the kind of errors", Need.SUBMODELS)
    estimator = estimator_for(spec, model.family)
    if spec.firth == model.spec.firth:
        return _checked(replace(model, spec=spec))
    if model.unpenalized:
        return replace(model.unpenalized, spec=spec)
    return estimate(replace(model, spec=spec, estimator=estimator))


def rows_under(spec: Spec, model: Model, source: Source) -> Source:
    """A model's data, observed or completed, made ready for another spec."""
    if spec.weight_type != model.spec.weight_type and source.row_numbers is not None:
        raise InputError("This model's rows are repeated by their weights. Pass the data instead.")
    return source if spec.subset == model.spec.subset else marked(source, spec.subset)


def with_estimated_dispersion(model: Model) -> Model:
    """The same estimates, with errors widened to match the residuals, if the family allows that."""
    if (family := quasi_of(model.family)) is None:
        return model
    plain = model.unpenalized or model
    return replace(plain, family=family, spec=replace(plain.spec, family=family))


def _checked(model: Model) -> Model:
    if model.spec.robust:
        model.require("Giving robust errors", Need.VALUES)
    return model

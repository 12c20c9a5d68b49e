"""Which kind of inference a model's spec asks for."""

from dataclasses import replace

import numpy as np

from unknot.inference.autocorrelation import newey_west
from unknot.inference.covariance import Covariance, model_based
from unknot.inference.equations import JointLikelihoodRatio, JointWald
from unknot.inference.few_clusters import SatterthwaiteInference, corrected
from unknot.inference.likelihood_ratio import LikelihoodInference, PenalizedInference
from unknot.inference.multiway import multiway
from unknot.inference.pooled import pool
from unknot.inference.sandwich import clustered, heteroskedastic
from unknot.inference.survey import design_based
from unknot.inference.wald import Inference
from unknot.models.equations import equations, joint
from unknot.models.model import Model, Need
from unknot.models.spec import Uncertainty

_COVARIANCES = {
    Uncertainty.MODEL: model_based,
    Uncertainty.ROWS: heteroskedastic,
    Uncertainty.CLUSTERS: clustered,
    Uncertainty.MULTIWAY: multiway,
    Uncertainty.FEW_CLUSTERS: corrected,
    Uncertainty.SERIES: newey_west,
    Uncertainty.SURVEY: design_based,
}


def infer(model: Model) -> Inference:
    """Robust errors and imputation rule out likelihood ratios, so their tests are Wald's."""
    spec = model.spec
    if not model.has(Need.ONE_EQUATION):
        return _of_equations(model)
    if model.completed:
        return model.remember("pooled", lambda: _pooled(model))
    covariance = model.remember("covariance", lambda: _covariance(model))
    if covariance.clusters and covariance.kind == "HC2" and not spec.ways[1:]:
        return SatterthwaiteInference(model, covariance, spec.level)
    if spec.robust or model.equation is not None or not model.has(Need.SUBMODELS):
        return Inference(model, covariance, spec.level)
    if model.unpenalized:
        return PenalizedInference(model, covariance, spec.level, profile=True)
    if spec.profile and model.estimator.iterative:  # In least squares, t is the profile.
        return LikelihoodInference(model, replace(covariance, df=np.inf), spec.level, profile=True)
    return LikelihoodInference(model, covariance, spec.level)


def _of_equations(model: Model) -> Inference:
    first = infer(equations(model)[0])
    if model.spec.robust or model.completed:
        return JointWald(model, first.covariance, first.level, joint=infer(joint(model)))
    return JointLikelihoodRatio(model, first.covariance, first.level, joint=infer(joint(model)))


def _pooled(model: Model) -> Inference:
    spec = replace(model.spec, impute=0)
    fits = (
        replace(each, spec=spec, family=each.family if each.family.theta else model.family)
        for each in model.completed
    )
    return pool(model, list(map(infer, fits)))


def _covariance(model: Model) -> Covariance:
    if model.given:
        return Covariance(**model.given._asdict())
    if not model.has(Need.ESTIMATES):
        return model_based(model)
    return _COVARIANCES[model.spec.uncertainty](model)

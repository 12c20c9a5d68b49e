"""Where robust errors fall short."""

import numpy as np

from unknot.analyses.shared.results import unit_name
from unknot.inference.kinds import infer
from unknot.models.model import Model
from unknot.output.words import listed

_FEW_CLUSTERS = 30


def robust_cautions(model: Model) -> list[str]:
    if not model.spec.robust:
        return []
    inference = infer(model)
    cautions = []
    missing = np.isnan(inference.coefficients["std_error"])
    count = inference.covariance.clusters
    if count and count < _FEW_CLUSTERS and not missing.all():
        cautions.append(f"With only {count} clusters, the errors may well be too small.")
    columns = [at for at in model.design.fitted if missing[at] and model.estimated[at]]
    if columns:
        labels = (model.design.columns[at].label for at in columns)
        cautions.append(f"No robust error for {listed(labels, most=5)}: {exact_fit(model)}.")
    return cautions


def exact_fit(model: Model) -> str:
    """Why a finite estimate has no robust error."""
    return f"the fit is exact in the {unit_name(model)} that decide the estimate"


def overall_test_cautions(model: Model) -> list[str]:
    if not (model.spec.robust and model.settled):
        return []
    test = infer(model).overall_test()
    if not (test.df and np.isnan(test.p_value)):
        return []
    count = infer(model).covariance.clusters
    if model.separated.any():
        return ["There is no overall test, as Wald's needs finite estimates."]
    if count and count <= test.df:
        return ["There is no overall test with too few clusters for so many coefficients."]
    return [f"There is no overall test, as the fit is exact in some {unit_name(model)}."]

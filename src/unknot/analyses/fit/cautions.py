"""Where robust errors fall short."""

import numpy as np

from unknot.inference.wald import Inference
from unknot.output.words import listed

_FEW_CLUSTERS = 30


def robust_cautions(inference: Inference) -> list[str]:
    model = inference.model
    if not model.spec.robust:
        return []
    cautions = []
    missing = np.isnan(inference.coefficients["std_error"])
    count = inference.covariance.clusters
    if count and count < _FEW_CLUSTERS and not missing.all():
        cautions.append(f"With only {count} clusters, the errors may well be too small.")
    columns = [at for at in model.design.fitted if missing[at] and model.estimated[at]]
    if columns:
        labels = (model.design.columns[at].label for at in columns)
        cautions.append(f"No robust error for {listed(labels, most=5)}: {exact_fit(inference)}.")
    return cautions


def exact_fit(inference: Inference) -> str:
    """Why a finite estimate has no robust error."""
    units = "clusters" if inference.covariance.clusters else "rows"
    return f"the fit is exact in the {units} that decide the estimate"


def overall_test_cautions(inference: Inference) -> list[str]:
    model = inference.model
    if not (model.spec.robust and model.settled):
        return []
    test = inference.overall_test()
    if not (test.df and np.isnan(test.p_value)):
        return []
    count = inference.covariance.clusters
    if model.separated.any():
        return ["There is no overall test, as Wald's needs finite estimates."]
    if count and count <= test.df:
        return ["There is no overall test with too few clusters for so many coefficients."]
    units = "clusters" if count else "rows"
    return [f"There is no overall test, as the fit is exact in some {units}."]

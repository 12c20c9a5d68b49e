"""Where robust errors fall short."""

import numpy as np

from unknot.analyses.shared.results import unit_name
from unknot.data.variables import Array
from unknot.inference.kinds import infer
from unknot.inference.sandwich import understated
from unknot.models.model import Model, Need
from unknot.output.words import listed


def robust_cautions(model: Model) -> list[str]:
    if not (model.spec.robust and model.has(Need.ESTIMATES)):
        return []
    inference = infer(model)
    cautions = []
    missing = np.isnan(inference.coefficients["std_error"])
    if labels := _labels(model, missing):
        cautions.append(f"No robust error for {labels}: {exact_fit(model)}.")
    if labels := _labels(model, understated(model, inference.covariance) & ~missing):
        cautions.append(
            f"Do not rely on the robust error for {labels}. It is too small, as "
            f"{exact_fit(model)}. That happens to a level found in only one of them."
        )
    return cautions


def _labels(model: Model, chosen: Array) -> str:
    design = model.design
    columns = [at for at in design.reported if chosen[at] and model.estimated[at]]
    return listed((design.columns[at].label for at in columns), most=5)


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

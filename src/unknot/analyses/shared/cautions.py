"""Where robust errors fall short. Every result has these in its opening and in its facts."""

from collections.abc import Iterator

import numpy as np

from unknot.data.variables import Array
from unknot.inference.description import unit_count, unit_name
from unknot.inference.kinds import infer
from unknot.inference.sandwich import understated
from unknot.models.model import Model, Need
from unknot.output.words import counted, listed

_FEW_CLUSTERS = 30
_FEW_DESIGN_DF = 8


def cautions(*models: Model) -> list[str]:
    return list(dict.fromkeys(each for model in models for each in _of_model(model)))


def _of_model(model: Model) -> list[str]:
    def find() -> list[str]:
        on_units = _survey(model) if model.survey else _few_clusters(model)
        return [*on_units, *_exact_fits(model)]

    return model.remember("cautions", find) if model.spec.robust else []


def _few_clusters(model: Model) -> Iterator[str]:
    if not model.clusters or (model.design.outcome and model.fits_perfectly()):
        return
    if (count := unit_count(model)) < _FEW_CLUSTERS:
        yield f"With only {count} clusters, the errors may well be too small."


def _survey(model: Model) -> Iterator[str]:
    if not (model.survey and model.has(Need.ESTIMATES)):
        return
    if lonely := np.count_nonzero(model.survey.sizes == 1):
        yield (
            f"{lonely:,} {'stratum has' if lonely == 1 else 'strata have'} only one sampling unit. "
            "Such a unit is compared with the mean of all units, which tends to widen intervals "
            '(in R, survey.lonely.psu = "adjust").'
        )
    design_df = infer(model).covariance.design_df or 0
    df = f"{counted(design_df, 'degree')} of freedom"
    if not design_df:
        yield "The rows used lie in one sampling unit of each stratum, so nothing can be tested."
    elif design_df < model.rank:
        yield (
            f"The design has {df}, which is too few for {model.rank:,} coefficients. Intervals "
            "and tests use them all, as Stata does, where R gives none. They may be too sure."
        )
    elif design_df < _FEW_DESIGN_DF:
        yield f"The design has only {df}, so the errors are themselves uncertain."


def _exact_fits(model: Model) -> Iterator[str]:
    if not model.has(Need.ESTIMATES) or unit_count(model) < 2:
        return
    inference = infer(model)
    missing = np.isnan(inference.coefficients["std_error"])
    if labels := _labels(model, missing):
        yield f"No robust error for {labels}: {exact_fit(model)}."
    if labels := _labels(model, understated(model, inference.covariance) & ~missing):
        yield (
            f"Do not rely on the robust error for {labels}. It is too small, as "
            f"{exact_fit(model)}. That happens to a level found in only one of them."
        )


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
    design_df = infer(model).covariance.design_df
    if model.separated.any():
        return ["There is no overall test, as Wald's needs finite estimates."]
    if design_df is not None and design_df < test.df:
        units = unit_name(model)
        return [f"There is no overall test with too few {units} for so many coefficients."]
    return [f"There is no overall test, as the fit is exact in some {unit_name(model)}."]

"""Where robust errors fall short. Every result has these in its opening and in its facts."""

from collections.abc import Iterator

import numpy as np

from unknot.analyses.shared.by_column import in_equation
from unknot.audience import advice
from unknot.data.variables import Array
from unknot.inference.description import unit_count, unit_name
from unknot.inference.few_clusters import CORRECTED, FEW_CLUSTERS, thin_columns, why_uncorrectable
from unknot.inference.kinds import infer
from unknot.inference.pooled import PooledInference
from unknot.inference.sandwich import understated
from unknot.models.equations import equations
from unknot.models.model import Model, Need
from unknot.models.options import HAC
from unknot.models.resampling import units
from unknot.output.words import counted, listed

_FEW_TIMES = 50
_MANY_LAGS = 0.25
"""As a share of the times."""
_FEW_DESIGN_DF = 8


def cautions(*models: Model) -> list[str]:
    return list(dict.fromkeys(each for model in models for each in _of_model(model)))


def _of_model(model: Model) -> list[str]:
    def find() -> list[str]:
        on_units = _survey(model) if model.survey else _few_clusters(model)
        on_errors = (said for each in equations(model) for said in _without_errors(each))
        return [*on_units, *_in_time(model), *on_errors]

    return model.remember(("cautions", advice("typed")), find) if model.spec.robust else []


def _few_clusters(model: Model) -> Iterator[str]:
    if not model.clusters or (model.design.outcome and model.fits_perfectly()):
        return
    if model.spec.errors in CORRECTED:
        return
    has_errors = model.has(Need.ESTIMATES)
    remedy = ""
    if has_errors and not why_uncorrectable(model):
        remedy = advice(
            ' To correct for that, add errors="HC2" (in the command, --errors HC2).',
            plain=" To correct for that, choose HC2 standard errors.",
        )
    if (count := unit_count(model)) < FEW_CLUSTERS:
        yield f"With only {count} clusters, the errors may well be too small.{remedy}"
    elif has_errors and model.family.glm and not model.completed and (thin := thin_columns(model)):
        chosen = np.isin(np.arange(len(model.design.columns)), [*thin])
        yield (
            f"The error for {_labels(model, chosen)} rests on only a few of the clusters, so it "
            f"may well be too small.{remedy}"
        )


def _in_time(model: Model) -> Iterator[str]:
    if not (model.periods and model.spec.errors == HAC):
        return
    if (count := unit_count(model)) < _FEW_TIMES:
        yield f"With only {count} times, HAC errors may well be too small."
    if (lags := infer(model).covariance.lags or 0) > _MANY_LAGS * count:
        yield (
            f"With {counted(lags, 'lag')} for {count:,} times, HAC errors are unstable and tend to "
            "be too small. Set fewer lags."
        )
    times = model.periods.ids[units(model)]
    if times.dtype == object:  # Text has an order, but no distances.
        return
    steps = np.diff(times.astype(float))
    if len(steps) and (gaps := int(np.sum(steps > 1.5 * np.median(steps)))):
        yield (
            f"The series has {counted(gaps, 'gap')}. Lags count the times that have a row, so "
            "those on either side of a gap are taken as neighbours."
        )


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
    coefficients = model.rank - model.design.absorbed_df - bool(model.design.absorbed)
    if not design_df:
        yield "The rows used lie in one sampling unit of each stratum, so nothing can be tested."
    elif design_df < coefficients:
        yield (
            f"The design has {df}, which is too few for {coefficients:,} coefficients. Intervals "
            "and tests use them all, as Stata does, where R gives none. They may be too sure."
        )
    elif design_df < _FEW_DESIGN_DF:
        yield f"The design has only {df}, so the errors are themselves uncertain."


def _without_errors(model: Model) -> Iterator[str]:
    if not model.has(Need.ESTIMATES) or unit_count(model) < 2:
        return
    inference = infer(model)
    missing = np.isnan(inference.coefficients["std_error"])
    parts = inference.parts if isinstance(inference, PooledInference) else [inference]
    negative = np.any([each.covariance.is_negative(each.model.fit.cov_factor) for each in parts], 0)
    if labels := _labels(model, negative):
        yield (
            f"No error for {labels}: the multi-way variance is negative, as often happens to a "
            "term that is constant within the clusters of one way."
        )
    if any(each.covariance.repair is not None for each in parts):
        yield (
            "The multi-way covariance is not positive definite. As in fixest, its negative "
            "eigenvalues are set to zero."
        )
    if labels := _labels(model, missing & ~negative):
        yield f"No robust error for {labels}: {exact_fit(model)}."
    if labels := _labels(model, understated(parts[0].model, parts[0].covariance) & ~missing):
        yield (
            f"Do not rely on the robust error for {labels}. It is too small, as "
            f"{exact_fit(model)}. That happens to a level found in only one of them."
        )


def _labels(model: Model, chosen: Array) -> str:
    design = model.design
    columns = [at for at in design.reported if chosen[at] and model.estimated[at]]
    return listed((in_equation(model, design.columns[at].label) for at in columns), most=5)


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
    if infer(model).covariance.negative is not None:
        return ["There is no overall test, as the multi-way covariance is not positive definite."]
    corrected = model.spec.errors in CORRECTED
    if design_df is not None and (design_df < test.df or corrected):
        few = unit_name(model)
        return [f"There is no overall test with too few {few} for so many coefficients."]
    return [f"There is no overall test, as the fit is exact in some {unit_name(model)}."]

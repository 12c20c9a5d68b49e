"""A model that leaves nothing unexplained, and so has no error to test against."""

from dataclasses import dataclass

import numpy as np

from unknot.engine.triangular import squares
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence


@dataclass(frozen=True)
class PerfectFit(Evidence):
    terms: list[int]
    """Those that the fit needs."""
    is_copy: bool
    """Whether that is one column, which is the outcome in other units."""


def find(case: Case, earlier: Earlier) -> list[PerfectFit]:
    model, design = case.model, case.design
    if model.family.fixed_dispersion or model.separation or not model.fits_perfectly():
        return []
    # Leaving a column out adds its squared estimate, over its variance factor, to the deviance.
    needed = model.fit.estimates**2 > 100 * model.rounding * squares(model.fit.cov_factor)
    terms = sorted({design.columns[at].term for at in np.flatnonzero(needed) if at})
    if not terms:
        return []
    is_copy = design.df[terms].sum() == 1 and model.family.normal and not design.formula.offsets
    variables = design.variables_of(terms)
    return [PerfectFit(terms, is_copy, severity="serious", variables=variables, circular=True)]

"""Whether the rows of a model of counts are the cells of a table."""

from math import prod

from unknot.findings.case import Case
from unknot.models.families.poisson import POISSON


def is_table(case: Case) -> bool:
    """With one row for each combination, extra variance cannot be told from interactions."""
    model, design = case.model, case.design
    factors = [*design.factors.values()]
    is_count = model.family.scale == POISSON.scale and not design.formula.offsets
    is_all_factors = len(factors) == len(design.formula.parts) > 1
    return is_count and is_all_factors and prod(len(each.names) for each in factors) == model.n

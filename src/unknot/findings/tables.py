"""Whether the rows of a model of counts are the cells of a table."""

from math import prod

from unknot.findings.case import Case
from unknot.formula.evaluate import labels
from unknot.formula.syntax import names_in
from unknot.models.excerpts import MOST_ROWS, excerpt
from unknot.models.families.poisson import POISSON
from unknot.models.model import Need


def is_table(case: Case) -> bool:
    """With one row for each combination, extra variance cannot be told from interactions."""
    model, design = case.model, case.design
    factors = [*design.factors.values()]
    is_count = model.family.scale == POISSON.scale and not design.formula.offsets
    is_all_factors = len(factors) == len(design.formula.parts) > 1
    if not (is_count and is_all_factors and model.has(Need.VALUES, Need.FORMULA)):
        return False
    if prod(len(each.names) for each in factors) != model.n or model.n > MOST_ROWS:
        return False
    rows = excerpt(model, names_in(*design.formula.parts)).whole
    cells = [labels(each.node, rows, design.learnt).codes for each in factors]
    return len({*zip(*cells, strict=True)}) == model.n

"""Exact relations among the predictors."""

from typing import Any, Unpack

from unknot.analyses.shared.obtain import obtain
from unknot.analyses.shared.results import Analysis, callouts, introduction, result
from unknot.findings.case import Case
from unknot.findings.ranking import obstacles
from unknot.models.options import ModelOptions
from unknot.output.blocks import Blocks
from unknot.output.tables import Table


def dependencies(
    data: Any, formula: str | None = None, **options: Unpack[ModelOptions]
) -> Analysis:
    """Which predictors can be computed exactly from others, and by what equation?

    A relation counts as exact if it holds to single precision. In an equation, [g = a] is 1 in
    the rows where g is a, and 0 elsewhere.

    Example:
        >>> import unknot as uk
        >>> uk.dependencies(uk.example(), "~ CAL + PPD + GMP + age").table["equation"].to_list()
        ['CAL = PPD + GMP']
    """
    case = Case(model := obtain(data, formula, options))
    table = {
        "equation": [each.equation for each in case.relations],
        "variables": [model.design.variables_of(each.terms) for each in case.relations],
    }
    findings = obstacles(case)
    facts = {"columns": len(model.design.fitted), "rank": model.rank}

    def blocks() -> Blocks:
        opening = introduction(model, "Exact dependencies of")
        if case.relations:
            short = [at for at, each in enumerate(case.relations) if each.is_readable]
            equations = Table(table, ["equation"], rows=short) if short else None
            return [opening, equations, callouts(findings)]
        none = "None: no column can be computed exactly as a sum of the others."
        return [opening, None if model.overfull else none, callouts(findings)]

    return result("dependencies", model, {"dependencies": table}, findings, blocks, facts)

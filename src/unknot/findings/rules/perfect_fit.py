"""A linear model that leaves nothing unexplained, and so has no error to test against."""

import numpy as np

from unknot.engine.triangular import squares
from unknot.findings.actions import command, formula_without, recheck
from unknot.findings.case import Case
from unknot.output.finding import Finding


def perfect_fit(case: Case) -> list[Finding]:
    model, design = case.model, case.design
    if model.family.name != "linear" or not model.df_residual or not model.fits_perfectly():
        return []
    # Leaving a column out adds its squared estimate, over its variance factor, to the deviance.
    needed = model.base.estimates**2 > 100 * model.rounding * squares(model.base.cov_factor)
    terms = sorted({design.columns[at].term for at in np.flatnonzero(needed) if at})
    if not terms:
        return []
    headline = f"{case.outcome} is an exact formula of {case.names(terms)}."
    suggestion = "Check whether the outcome was computed from them, or one of them from it."
    step = ""
    if len(terms) == 1 and design.df[terms[0]] == 1 and not design.formula.offsets:
        headline, suggestion, step = about_copy(case, terms[0])
    return [
        Finding(
            "coupling",
            "serious",
            design.variables_of(terms),
            headline,
            ["The fit is perfect, so no error is left for t tests and intervals to rest on."],
            suggestion,
            step,
            evidence={"kind": "whole"},
        )
    ]


def about_copy(case: Case, term: int) -> tuple[str, str, str]:
    """The headline, the suggestion and the command for a term that repeats the outcome."""
    name = case.design.labels[term]
    headline = f"{name} is a copy of the outcome, {case.outcome}, up to its coding or units."
    if not case.droppable([term]) or len(case.design.spans) == 1:
        check = f"Check whether {name} was derived from the outcome. To see their values:"
        return headline, check, command(case.model, "describe")
    suggestion = (
        "Unless it was measured independently, this is target leakage. No other effect can be "
        f"judged while {name} is in the model, so leave it out:"
    )
    return headline, suggestion, recheck(case, formula_without(case.model, [term]))

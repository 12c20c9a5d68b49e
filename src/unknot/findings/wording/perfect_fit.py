"""An outcome that the predictors give exactly."""

from unknot.findings.actions import action, recheck_without
from unknot.findings.case import Case
from unknot.findings.rules.perfect_fit import PerfectFit
from unknot.findings.wording.advice import Advice, finding
from unknot.output.finding import Finding


def word_perfect_fit(case: Case, found: PerfectFit) -> Finding:
    headline = f"{case.outcome} is an exact formula of {case.names(found.terms)}."
    advice = Advice("Check whether the outcome was computed from them, or one of them from it.")
    if case.design.absorbed:
        headline = f"{headline[:-1]}, given the fixed effects."
    elif found.is_copy:
        headline, advice = about_copy(case, found.terms[0])
    detail = "The fit is perfect, so no error is left for t tests and intervals to rest on."
    figures = {"kind": "whole", "situation": "target_leakage" if found.is_copy else "perfect_fit"}
    return finding("coupling", found, headline, [detail], advice, figures)


def about_copy(case: Case, term: int) -> tuple[str, Advice]:
    """The headline and the advice for a term that repeats the outcome."""
    name = case.design.labels[term]
    headline = f"{name} is a copy of the outcome, {case.outcome}, up to its coding or units."
    if not case.can_drop([term]):
        check = f"Check whether {name} was derived from the outcome."
        return headline, Advice(check, action(case.model, "describe"), "To see their values:")
    suggestion = (
        "Unless it was measured independently, this is target leakage. No other effect can be "
        f"judged while {name} is in the model, so leave it out."
    )
    return headline, Advice(suggestion, recheck_without(case, [term]))

"""An unlogged offset, and a fit that did not converge."""

from dataclasses import replace

from unknot.findings.actions import action, recheck
from unknot.findings.case import Case
from unknot.findings.rules.failed_fit import NotConverged, UnloggedOffset
from unknot.findings.wording.advice import Advice, finding
from unknot.models.theta import deviance_beside
from unknot.output.finding import Finding
from unknot.output.words import number


def word_failed_fit(case: Case, found: UnloggedOffset | NotConverged) -> Finding:
    if isinstance(found, NotConverged):
        detail = "There are no estimates, so nothing that rests on them could be checked."
        suggestion = "Look for extreme values in the outcome, the predictors and any offset."
        advice = Advice(suggestion, action(case.model, "describe"))
        figures: dict[str, object] = {"kind": "non_convergence"}
        return finding("assumption", found, "The fit did not converge.", [detail], advice, figures)
    name, logged = found.variables[0], found.logged
    headline = f"The offset {name} seems to lack its logarithm."
    deviance = deviance_beside(logged, case.model) if case.model.settled else logged.deviance
    gain = "the fit converges, which it now does not"
    if case.model.settled:
        gain = f"the deviance falls from {number(case.model.deviance)} to {number(deviance)}"
    detail = (
        f"An offset is added on the log scale, so each unit of {name} now multiplies the expected "
        f"{case.outcome} by 2.72. With log({name}), {gain}."
    )
    formula = logged.design.formula.text
    suggestion = f"If {name} is the time or the number at risk, take its logarithm."
    advice = Advice(suggestion, recheck(replace(case, model=logged), formula))
    figures = {"kind": "unlogged_offset", "deviance_logged": deviance}
    worded = finding("assumption", found, headline, [detail], advice, figures)
    return replace(worded, recommended=formula)

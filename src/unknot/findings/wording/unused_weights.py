"""Sampling weights that the model leaves out."""

from unknot.findings.actions import action, question
from unknot.findings.case import Case
from unknot.findings.rules.unused_weights import UnusedWeights
from unknot.findings.wording.advice import Advice, finding
from unknot.findings.wording.refits import change_in_words, refit_figures
from unknot.output.finding import Finding
from unknot.output.words import counted


def word_unused_weights(case: Case, found: UnusedWeights) -> Finding:
    (name,) = found.variables
    headline = f"{name} may be a sampling weight, and a conclusion rests on leaving it out."
    details = [f"With it, {change_in_words(case, found.shift)}."]
    figures = {"kind": "sampling_weights", **refit_figures(case, found.shift)}
    if lost := case.model.n - found.weighted.n:
        figures["rows_lost"] = lost
        details.append(f"That leaves out {counted(lost, 'row')} with no weight.")
    options = dict.fromkeys(case.model.spec.options) | found.weighted.spec.options
    advice = Advice(
        "If it is one, use it, with any strata and sampling units.",
        action(case.model, "check", options=options | question(case, case.design.formula)),
        "With the weights:",
    )
    return finding("assumption", found, headline, details, advice, figures)

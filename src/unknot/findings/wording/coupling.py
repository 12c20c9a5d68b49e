"""An outcome that is built from a predictor."""

from dataclasses import replace
from typing import Any

from unknot.collinearity.identities.oldham import Oldham
from unknot.findings.actions import action, recheck, recheck_without
from unknot.findings.case import Case
from unknot.findings.rules.coupling import Coupling
from unknot.findings.wording.advice import Advice, finding
from unknot.findings.wording.perfect_fit import about_copy
from unknot.formula.syntax import Name
from unknot.output.finding import Finding
from unknot.output.words import listed, p_is, share


def word_coupling(case: Case, found: Coupling) -> Finding:
    derivation, terms = found.derivation, found.terms
    shared = listed(derivation.shared)
    equation = derivation.equation or f"{case.outcome} = follow-up - {shared}, as declared"
    predictors = "a predictor" if len(terms) == 1 else "predictors"
    headline = f"The outcome is built from {predictors}: {equation}."
    figures: dict[str, Any] = {"equation": equation, "kind": derivation.kind}
    advice = _better_model(case, found)
    details = [
        "The fit recovers that formula, and says nothing about the world."
        if found.circular
        else f"With {shared} on both sides of the model, a link to {case.outcome} would appear "
        "even if there were no effect: measurement error alone makes one."
    ]
    if found.circular and len(derivation.shared) == len(terms) == 1:
        cause, advice = about_copy(case, terms[0])
        details.insert(0, cause)
    if not derivation.sure:
        details.append(f"That holds if {case.outcome} was computed this way, and not measured.")
    if found.tests:
        figures |= {name: test._asdict() for name, test in found.tests._asdict().items()}
        details.append(_oldham(found.tests))
    return finding("coupling", found, headline, details, advice, figures)


def _oldham(tests: Oldham) -> str:
    naive, fair = (f"r = {share(each.r)} ({p_is(each.p_value)})" for each in tests)
    return (
        f"Change correlates with baseline at {naive}. Oldham's test, against the mean of the "
        f"two visits, gives {fair}. It asks whether the spread changed between visits, so it "
        "assumes equal error at both, and rows not chosen for a high or low baseline."
    )


def _better_model(case: Case, found: Coupling) -> Advice:
    formula, derivation = case.design.formula, found.derivation
    shared = listed(derivation.shared)
    warning = f"Do not read an effect of {shared} from this model."
    if derivation.follow_up is not None:
        parts = {formula.terms[term].parts for term in found.terms}
        linear = all((Name(name),) in parts and w == -1 for name, w in derivation.shared.items())
        unchanged = derivation.kind == "change" and linear and case.model.family.normal
        same = "; the other effects stay the same" if unchanged else ""
        return Advice(
            f"{warning} Model the follow-up itself, with {shared} as a covariate{same}.",
            recheck(case, str(replace(formula, outcome=derivation.follow_up))),
        )
    instead = f"{warning} Model the outcome's parts instead"
    if case.can_drop(found.terms):
        return Advice(f"{instead}, or leave {shared} out.", recheck_without(case, found.terms))
    return Advice(f"{instead}.", action(case.model, "fit"), "To see the fit:")

"""An outcome that is built from a predictor."""

from dataclasses import replace
from typing import Any

from unknot.collinearity.identities.oldham import Oldham
from unknot.diagnostics.scale import refitted, substituted
from unknot.findings.actions import action, recheck, recheck_without
from unknot.findings.case import Case
from unknot.findings.derivations import logged
from unknot.findings.rules.coupling import Coupling, Leakage
from unknot.findings.wording.advice import Advice, finding
from unknot.findings.wording.perfect_fit import about_copy
from unknot.formula.syntax import Call, Chain, Name, Node, bare, call
from unknot.output.finding import Finding
from unknot.output.words import listed, p_is, share


def word_coupling(case: Case, found: Coupling | Leakage) -> Finding:
    if isinstance(found, Leakage):
        return _leakage(case, found)
    derivation, terms = found.derivation, found.terms
    shared = listed(derivation.shared)
    equation = derivation.equation or f"{case.outcome} = follow-up - {shared}, as declared"
    predictors = "a predictor" if len(terms) == 1 else "predictors"
    built = "can be computed from" if found.circular else "is built from"
    if (
        derivation.follow_up is None and not found.circular and derivation.kind != "comparison"
    ):  # They may only share a part.
        built = "is tied by a formula to"
    headline = f"The outcome {built} {predictors}: {equation}."
    figures: dict[str, Any] = {"equation": equation, "kind": derivation.kind}
    figures["situation"] = "mathematical_coupling"
    if derivation.kind == "denominator":
        return _common_denominator(case, found, figures)
    if derivation.kind == "comparison":
        detail = f"So part of the effect of {shared} may be regression to the mean."
        return finding("coupling", found, headline, [detail], Advice(""), figures)
    if not derivation.sure:
        return _question(case, found, figures)
    advice = _better_model(case, found)
    details = [
        "The fit reflects that formula, and says nothing about the world."
        if found.circular
        else f"This is mathematical coupling. With {shared} on both sides of the model, an "
        "association can appear with no real effect: measurement error alone makes one."
    ]
    if found.circular and len(derivation.shared) == len(terms) == 1:
        cause, advice = about_copy(case, terms[0])
        details.insert(0, cause)
        figures["situation"] = "target_leakage"
    if found.tests:
        figures |= {name: test._asdict() for name, test in found.tests._asdict().items()}
        details.append(_oldham(found.tests, shared))
    return finding("coupling", found, headline, details, advice, figures)


def _common_denominator(case: Case, found: Coupling, figures: dict[str, Any]) -> Finding:
    (name,), formula = found.derivation.shared, case.design.formula
    headline = f"The outcome shares its denominator, {name}, with {case.names(found.terms)}."
    detail = (
        f"Ratios can be related through that alone, unless both parts rise in step with {name}."
    )
    added = (
        call("log", Name(name))
        if formula.outcome and logged(formula.outcome)
        else f"I(1 / {Name(name)})"
    )
    text = formula.followed_by(f" + {added}")
    is_new = (fit := refitted(case.model, text)) and fit.rank > case.model.rank
    step = action(case.model, "fit", text) if is_new else None
    advice = Advice(
        f"See whether the effects hold when adjusted for {added}." if is_new else "", step
    )
    return finding("coupling", found, headline, [detail], advice, figures)


def _question(case: Case, found: Coupling, figures: dict[str, Any]) -> Finding:
    shared = listed(found.derivation.shared)
    headline = f"Was {case.outcome} computed from {shared}? In the data, {figures['equation']}."
    detail = (
        f"If so, error in {shared} is on both sides of the model, and can make an association by "
        f"itself (mathematical coupling). If {case.outcome} was measured, nothing need change."
    )
    return finding("coupling", found, headline, [detail], Advice(""), figures)


def _oldham(tests: Oldham, baseline: str) -> str:
    naive, fair = (f"r = {share(each.r)} ({p_is(each.p_value)})" for each in tests)
    return (
        f"If this is a change in one measure from its baseline, {baseline}: the change correlates "
        f"with baseline at {naive}, and with the mean of the two values (Oldham's test) at {fair}. "
        "That test assumes equal error in both, and rows not chosen for a high or low baseline."
    )


def _leakage(case: Case, found: Leakage) -> Finding:
    name, outcome = case.design.labels[found.term], case.outcome
    headline = {
        "bands": f"{name} seems to be {outcome} in bands: each value has its own range of it.",
        "cut": f"{outcome} seems to be {name} cut in two: each value has its own range of {name}.",
        "own": f"{name} is a predictor, and also part of the outcome, {outcome}.",
        "log": f"{name} is the outcome, {outcome}, on a log scale.",
        "exp": f"The outcome, {outcome}, is {name} on a log scale.",
    }[found.kind]
    figures = {"kind": found.kind, "situation": "target_leakage"}
    advice = about_copy(case, found.term)[1]
    if found.kind == "own":
        advice = advice._replace(suggestion="This is target leakage, so leave it out.")
    return finding("coupling", found, headline, [], advice, figures)


def _better_model(case: Case, found: Coupling) -> Advice:
    derivation, shared = found.derivation, listed(found.derivation.shared)
    warning = f"Do not read an effect of {shared} from this model."
    is_covariate = all((name,) in case.design.term_variables for name in derivation.shared)
    if derivation.follow_up is not None and is_covariate:
        return _uncoupled(case, found, derivation.follow_up, warning)
    instead = f"{warning} Model the outcome's parts instead"
    if not case.can_drop(found.terms):
        return Advice(f"{instead}.", action(case.model, "fit"), "To see the fit:")
    without = recheck_without(case, found.terms)
    if found.circular and found.terms[1:]:
        said = f"{instead} or, if a predictor was computed from the outcome, leave that one out."
        return Advice(said, without, "Without any of them:")
    return Advice(f"{instead}, or leave {shared} out.", without)


def _uncoupled(case: Case, found: Coupling, follow_up: Node, warning: str) -> Advice:
    """A change or a ratio is a model of the follow-up in which the slope is 1 at no effect."""
    formula, derivation, shared = (
        case.design.formula,
        found.derivation,
        listed(found.derivation.shared),
    )
    names = [Name(name) for name, weight in derivation.shared.items() if weight == -1]
    logs: dict[Node, Node] = {name: call("log", name) for name in names}
    parts = {part for term in found.terms for part in formula.terms[term].parts}
    written = replace(formula, outcome=follow_up)
    outcome = bare(formula.outcome) if formula.outcome else None
    is_logged = isinstance(outcome, Call) and outcome.function.startswith("log")
    is_whole = len(names) == len(derivation.shared) and case.model.family.normal
    is_same = is_whole and derivation.kind == "change" and parts == {*names} and not is_logged
    if isinstance(outcome, Call) and is_logged:
        written = replace(formula, outcome=call(outcome.function, follow_up))
        is_same = _is_log_ratio(outcome, follow_up, parts) and case.model.family.normal
    later = written.outcome if derivation.equation else "the follow-up"
    said = f"{warning} Model {later} itself, with {shared} as a covariate."
    if is_same:
        said = (
            f"The slope for {shared} includes regression to the mean. The other effects are "
            f"unharmed: a model of {later} itself is the same fit, with that slope larger by 1."
        )
    elif (
        is_whole
        and derivation.kind == "ratio"
        and parts == {*names}
        and case.exposure.isdisjoint(found.terms)
    ):
        in_logs = substituted(replace(formula, outcome=call("log", follow_up)), logs)
        if refitted(case.model, str(in_logs)):
            written = in_logs
            said = (
                f"{warning} Model {in_logs.outcome} with the log of {shared} as a covariate, whose "
                f"slope is 1 if the ratio does not depend on {shared}."
            )
    return Advice(said, recheck(case, str(written)) if _can_fit(case, str(written)) else None)


def _can_fit(case: Case, text: str) -> bool:
    """The family may not suit another outcome."""
    return case.model.family.normal or bool(refitted(case.model, text))


def _is_log_ratio(outcome: Call, follow_up: Node, parts: set[Node]) -> bool:
    """Whether it is log(later / baseline), and the baseline enters only as log(baseline)."""
    match bare(outcome.arguments[0][1]):
        case Chain((later, baseline), ("/",)):
            return later == follow_up and parts == {call(outcome.function, baseline)}
    return False

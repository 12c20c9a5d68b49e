"""The rules in rank order, and which of them a model allows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from unknot.findings.case import Case
from unknot.findings.rules.assumption import assumption, overdispersion
from unknot.findings.rules.coding import coding
from unknot.findings.rules.constant import constant
from unknot.findings.rules.coupling import coupling
from unknot.findings.rules.dependency import dependency
from unknot.findings.rules.identity import identity
from unknot.findings.rules.influential_rows import influential_rows
from unknot.findings.rules.missing_rows import missing_rows
from unknot.findings.rules.overlap import overlap
from unknot.findings.rules.perfect_fit import perfect_fit
from unknot.findings.rules.separation import separation
from unknot.findings.rules.sign_reversal import sign_reversal
from unknot.findings.rules.too_few_rows import no_room, too_few_rows
from unknot.models.samples import MOST_VARIABLES, numeric_predictors
from unknot.output.finding import SEVERITIES, Finding
from unknot.output.words import listed

CODES = (
    "too_few_rows",
    "constant",
    "broken_identity",
    "dependency",
    "separation",
    "coupling",
    "overlap",
    "sign_reversal",
    "influential_rows",
    "assumption",
    "missing_rows",
    "coding",
)


@dataclass(frozen=True)
class Rule:
    subject: str
    """What it checks, for the list of what was fine."""
    judge: Callable[[Case, Sequence[Finding]], list[Finding]]
    """It is given the findings so far, so that one cause is not reported twice."""
    needs: tuple[str, ...] = ()
    covered_by: tuple[str, ...] = ()
    """Codes of earlier findings that can hold its symptoms, making its silence no all-clear."""


def _alone(
    judge: Callable[[Case], list[Finding]],
) -> Callable[[Case, Sequence[Finding]], list[Finding]]:
    return lambda case, earlier: judge(case)


RULES = (
    Rule("the number of rows", _alone(too_few_rows)),
    Rule("constant predictors", _alone(constant)),
    Rule("exact dependencies", _alone(dependency), ("room",)),
    Rule("formulas among the predictors", identity, ("rows", "room", "search"), ("dependency",)),
    Rule("separation", _alone(separation), ("generalized", "room")),
    Rule("coupling with the outcome", _alone(coupling), ("outcome", "rows", "room", "origins")),
    Rule("", _alone(perfect_fit), ("outcome", "room")),
    Rule("overlap", overlap, ("room",), ("dependency", "broken_identity")),
    Rule("signs that turn", _alone(sign_reversal), ("outcome", "room", "estimates", "intercept")),
    Rule("influential rows", influential_rows, ("rows", "room"), ("broken_identity",)),
    Rule("the pattern of the residuals", assumption, ("outcome", "rows", "room", "residuals")),
    Rule("missing values", _alone(missing_rows), ("rows",)),
    Rule("", _alone(coding), ("room",)),
)


@dataclass(frozen=True)
class Diagnosis:
    findings: list[Finding]
    fine: list[str]
    not_checked: list[str]


def diagnose(case: Case) -> Diagnosis:
    found: list[Finding] = []
    fine: list[str] = []
    skipped: dict[str, list[str]] = {}
    lacking = _lacking(case)
    for rule in RULES:
        if reasons := [lacking[need] for need in rule.needs if need in lacking]:
            skipped.setdefault(reasons[0], []).append(rule.subject)
        elif new := rule.judge(case, found):
            found += new
            if any(each.evidence.get("kind") == "whole" for each in new):
                case = replace(case, circular=True)
                lacking["outcome"] = "as the outcome is a formula of the predictors"
        elif not any(each.code in rule.covered_by for each in found):
            fine.append(rule.subject)
    found.sort(key=lambda each: (SEVERITIES.index(each.severity), CODES.index(each.code)))
    excuses = [
        f"{listed(filter(None, subjects))}, {why}" for why, subjects in skipped.items() if why
    ]
    return Diagnosis(found, list(filter(None, fine)), excuses)


def _overdispersion(case: Case) -> list[Finding]:  # TRANSITIONAL
    return overdispersion(case, case.model.pearson_dispersion) if case.overdispersed else []


def obstacles(case: Case) -> list[Finding]:
    """The reasons for a figure that is missing or infinite. Every analysis reports these."""
    rules = no_room, constant, dependency, separation, perfect_fit, _overdispersion
    return [finding for rule in rules for finding in rule(case)]


def _lacking(case: Case) -> dict[str, str]:
    """What the model does not offer, and why. There is no reason for what does not apply."""
    model, lacking = case.model, {}
    if not model.design.outcome:
        lacking["outcome"] = f"as Unknot cannot refit {model.origin}" * bool(model.origin)
    if not model.source.has_rows:
        lacking["rows"] = "as the rows are not at hand"
    if not model.generalized:
        lacking["generalized"] = ""
    if no_room(case):
        lacking["room"] = "for want of rows"
    if not model.base.constant:
        lacking["intercept"] = "as crude effects have an intercept and the model has none"
    if model.separation and not case.has_estimates:
        lacking["estimates"] = "as the fit has no finite solution"
    count = len(numeric_predictors(model))
    if count > MOST_VARIABLES:
        lacking["search"] = f"as there are more than {MOST_VARIABLES} numeric predictors"
        if not case.baseline:  # A coupling that is declared needs no search.
            lacking["origins"] = lacking["search"]
    if not model.converged:
        lacking["residuals"] = "as the fit has no finite solution"
    elif model.df_residual < 8:
        lacking["residuals"] = "for want of rows"
    return lacking

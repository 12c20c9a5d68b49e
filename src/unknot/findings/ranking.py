"""What the rules find in a model, with root causes first and then by severity."""

from dataclasses import dataclass

from unknot.findings.case import Case
from unknot.findings.catalogue import (
    AMONG_TERMS,
    ASSUMPTION,
    CAUSES,
    CODES,
    EXCESS_ZEROS,
    INFLUENTIAL_ROWS,
    MISSING_ROWS,
    OBSTACLES,
    PROPORTIONAL_HAZARDS,
    PROPORTIONAL_ODDS,
    RULES,
    TOO_FEW_ROWS,
)
from unknot.findings.causes import Found, apply_rules, asked_of
from unknot.findings.evidence import Evidence, Inconclusive, NotChecked, Sign
from unknot.findings.rule import Rule
from unknot.findings.rules.missing_rows import MissingRows
from unknot.findings.rules.overdispersion import Overdispersion
from unknot.findings.rules.too_few_rows import TooFewRows
from unknot.findings.wording import symptoms
from unknot.findings.wrong_mean import Hidden, with_advice_checked
from unknot.models.families.family import Check
from unknot.output.finding import SEVERITIES, Finding
from unknot.output.words import listed

_EARLY: dict[type[Evidence], Rule] = {MissingRows: MISSING_ROWS, TooFewRows: TOO_FEW_ROWS}


@dataclass(frozen=True)
class Diagnosis:
    findings: list[Finding]
    fine: list[str]
    signs: list[Sign]
    inconclusive: list[str]
    not_checked: list[str]
    evidence: list[Evidence]
    """In the order found, so that each correction of the model holds those before it."""


def diagnose(case: Case) -> Diagnosis:
    """Every rule. Root causes come first, then the rest by severity, and notes last."""
    results = with_advice_checked(case, apply_rules(case, RULES, follow=True))
    evidence = [each.evidence for each in results.found]
    results.found = [_as_corrected(case, each, evidence) for each in results.found]
    results.found.sort(key=_rank)
    is_allowed_for = case.model.spec.robust and case.goal != "predict"
    if is_allowed_for and case.model.checks(Check.EQUAL_VARIANCE):
        results.remarks.append(NotChecked("equal variance", "as the errors do not assume it"))
    subjects: dict[str, list[str]] = {}
    for each in results.remarks:
        if isinstance(each, NotChecked):
            subjects.setdefault(each.detail, []).append(each.subject)
    unclaimed = [rule.subject for rule in AMONG_TERMS if len(case.design.spans) == 1]
    unclaimed += [CODES[each.code] for each in results.findings]
    seen = [*evidence, *results.remarks]
    unclaimed += [rule.subject for rule in RULES if rule.is_covered(seen)]
    if any(isinstance(each, Overdispersion) and each.source for each in evidence):
        unclaimed.append(INFLUENTIAL_ROWS.subject)
    return Diagnosis(
        results.findings,
        [each for each in results.silent if each not in unclaimed],
        [each for each in results.remarks if isinstance(each, Sign)],
        [str(each) for each in results.remarks if isinstance(each, Inconclusive)],
        [f"{listed(named)}, {reason}" for reason, named in subjects.items()],
        evidence,
    )


def findings_of(case: Case, *rules: Rule) -> list[Finding]:
    """What some rules find in the model as it is, in their order."""
    return apply_rules(case, rules).findings


def obstacles(case: Case) -> list[Finding]:
    """The reasons for a figure that is missing, infinite or too sure. Every analysis gives them."""
    return findings_of(case, *OBSTACLES)


def residual_findings(case: Case) -> list[Finding]:
    rules = [INFLUENTIAL_ROWS, ASSUMPTION, EXCESS_ZEROS, PROPORTIONAL_HAZARDS, PROPORTIONAL_ODDS]
    results = with_advice_checked(case, apply_rules(case, rules, follow=True))
    return obstacles(case) + results.findings


def _as_corrected(case: Case, found: Found, evidence: list[Evidence]) -> Found:
    """Missing or too few rows are found before any correction, but their commands must have it."""
    if not (rule := _EARLY.get(type(found.evidence))):
        return found
    if not (fits := [fit for each in evidence if (fit := each.refit or each.robust)]):
        return found
    again = next(iter(apply_rules(asked_of(case, fits[-1]), [rule]).found), None)
    if again and (faults := [each for each in evidence if each.refit]):
        change = symptoms.correction(case.model, faults)
    elif again and fits[-1].n < case.model.n:
        change = "with the advised errors"
    else:
        return again or found
    return again._replace(finding=symptoms.judged(again.finding, change, fits[-1]))


def _rank(found: Found) -> tuple[bool, int, int, int]:
    code, severity = found.finding.code, found.finding.severity
    cause = CAUSES.index(code) if code in CAUSES else len(CAUSES)
    if found.evidence.refit:  # Corrections stay in the order in which they were made.
        return severity == "note", -1, 0, 0
    if isinstance(found.evidence, Hidden):
        return False, len(CAUSES) + 1, 0, 0
    place = -1 if found.evidence.outlying else [*CODES].index(code)
    return severity == "note", cause, SEVERITIES.index(severity), place

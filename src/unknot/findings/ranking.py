"""Applying the rules in order, and ranking what they find."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

from unknot.data.variables import Array
from unknot.findings.case import Case
from unknot.findings.catalogue import ASSUMPTION, CODES, INFLUENTIAL_ROWS, OBSTACLES, RULES
from unknot.findings.evidence import Evidence
from unknot.findings.imputed import stand_in
from unknot.findings.rule import Rule, why_not
from unknot.findings.rules import (
    influential_rows,
)
from unknot.models.families.family import Check
from unknot.output.finding import SEVERITIES, Finding
from unknot.output.words import listed


@dataclass(frozen=True)
class Diagnosis:
    findings: list[Finding]
    fine: list[str]
    not_checked: list[str]


def diagnose(case: Case) -> Diagnosis:
    """Every rule, with the most serious finding first."""
    diagnosis = _apply(case, RULES)
    diagnosis.findings.sort(key=lambda f: (SEVERITIES.index(f.severity), [*CODES].index(f.code)))
    if case.model.spec.robust and case.model.checks(Check.EQUAL_VARIANCE):
        diagnosis.not_checked.append("equal variance, as the errors do not assume it")
    return diagnosis


def findings_of(case: Case, *rules: Rule) -> list[Finding]:
    """What some rules find, in their order."""
    return _apply(case, rules).findings


def obstacles(case: Case) -> list[Finding]:
    """The reasons for a figure that is missing, infinite or too sure. Every analysis gives them."""
    return findings_of(case, *OBSTACLES)


def residual_findings(case: Case, influence: dict[str, Array]) -> list[Finding]:
    """The obstacles and what the residuals show, given the influence of every row on the model."""
    measured = None if case.overdispersed else influence
    rows = replace(INFLUENTIAL_ROWS, find=partial(influential_rows.find, measured=measured))
    return findings_of(case, *OBSTACLES, rows, ASSUMPTION)


def _apply(case: Case, rules: Iterable[Rule]) -> Diagnosis:
    judged = case.as_judged()
    found: list[Evidence] = []
    findings: list[Finding] = []
    fine: list[str] = []
    skipped: dict[str, list[str]] = {}
    for rule in rules:
        seen = stand_in(case, rule)
        examined = seen.case if rule.own_model else judged
        if seen.where and not rule.own_model:
            examined = replace(seen.case.as_judged(), circular=judged.circular)
        reasons = (why_not(examined, need) for need in rule.needs)
        if (reason := next((each for each in reasons if each is not None), None)) is not None:
            if reason and rule.subject:
                skipped.setdefault(reason, []).append(rule.subject)
        elif new := rule.find(examined, found):
            found += new
            findings += [seen.labelled(rule.word(seen.case, each)) for each in new]
            if any(each.circular for each in new):
                judged = replace(judged, circular=True)
        elif rule.subject and not any(isinstance(each, rule.covered_by) for each in found):
            fine.append(seen.subject(rule))
    not_checked = [f"{listed(subjects)}, {reason}" for reason, subjects in skipped.items()]
    return Diagnosis(findings, fine, not_checked)

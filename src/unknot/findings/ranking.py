"""Applying the rules in order, and ranking what they find.

A root cause leads. Once a rule finds a fault in the data, the later rules judge the model without
it, and what they would have found only because of it is told as its symptom.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from unknot.findings.case import Case
from unknot.findings.catalogue import (
    ASSUMPTION,
    CAUSES,
    CODES,
    INFLUENTIAL_ROWS,
    OBSTACLES,
    RULES,
)
from unknot.findings.evidence import Evidence, NotChecked
from unknot.findings.imputed import stand_in
from unknot.findings.rule import Rule, why_not
from unknot.findings.wording.symptoms import judged_without, set_aside, under_errors, with_symptoms
from unknot.models.families.family import Check
from unknot.models.model import Model
from unknot.output.finding import SEVERITIES, Finding
from unknot.output.words import listed


@dataclass(frozen=True)
class Diagnosis:
    findings: list[Finding]
    fine: list[str]
    not_checked: list[str]
    evidence: list[Evidence]
    """In the order found, so that each correction of the model holds those before it."""


class _Found(NamedTuple):
    evidence: Evidence
    finding: Finding


@dataclass
class _Outcome:
    """Of applying some rules."""

    found: list[_Found] = field(default_factory=list)
    silent: list[str] = field(default_factory=list)
    skipped: list[NotChecked] = field(default_factory=list)

    @property
    def findings(self) -> list[Finding]:
        return [each.finding for each in self.found]


def diagnose(case: Case) -> Diagnosis:
    """Every rule. Root causes come first, then the rest by severity, and notes last."""
    outcome = _apply(case, RULES, follow=True)
    evidence = [each.evidence for each in outcome.found]
    outcome.found.sort(key=_rank)
    if case.model.spec.robust and case.model.checks(Check.EQUAL_VARIANCE):
        outcome.skipped.append(NotChecked("equal variance", "as the errors do not assume it"))
    subjects: dict[str, list[str]] = {}
    for each in outcome.skipped:
        subjects.setdefault(each.reason, []).append(each.subject)
    not_checked = [f"{listed(named)}, {reason}" for reason, named in subjects.items()]
    return Diagnosis(outcome.findings, outcome.silent, not_checked, evidence)


def findings_of(case: Case, *rules: Rule) -> list[Finding]:
    """What some rules find in the model as it is, in their order."""
    return _apply(case, rules).findings


def obstacles(case: Case) -> list[Finding]:
    """The reasons for a figure that is missing, infinite or too sure. Every analysis gives them."""
    return findings_of(case, *OBSTACLES)


def residual_findings(case: Case) -> list[Finding]:
    return obstacles(case) + _apply(case, [INFLUENTIAL_ROWS, ASSUMPTION], follow=True).findings


def _rank(found: _Found) -> tuple[bool, int, int, int]:
    code, severity = found.finding.code, found.finding.severity
    cause = CAUSES.index(code) if code in CAUSES else len(CAUSES)
    if found.evidence.refit:
        cause = -1
    return severity == "note", cause, SEVERITIES.index(severity), [*CODES].index(code)


def _apply(
    case: Case, rules: Sequence[Rule], earlier: Sequence[Evidence] = (), follow: bool = False
) -> _Outcome:
    """With `follow`, a fault in the data hands the remaining rules to the model without it."""
    judged = case.as_judged()
    known = list(earlier)
    outcome = _Outcome()
    for at, rule in enumerate(rules):
        if not judged.circular and any(each.circular for each in known):
            case, judged = (replace(each, circular=True) for each in (case, judged))
        seen = stand_in(case, rule, known)
        examined = seen.case if rule.own_model else seen.case.as_judged() if seen.where else judged
        reasons = (why_not(examined, need) for need in rule.needs)
        if (reason := next((each for each in reasons if each is not None), None)) is not None:
            if reason and rule.subject:
                outcome.skipped.append(NotChecked(rule.subject, reason))
            continue
        evidence = rule.find(examined, known)
        new = [each for each in evidence if not isinstance(each, NotChecked)]
        unseen = [each for each in evidence if isinstance(each, NotChecked)]
        outcome.skipped += [each for each in unseen if each.reason]
        outcome.found += [_Found(each, seen.labelled(rule.word(seen.case, each))) for each in new]
        known += new
        covered = any(isinstance(each, rule.covered_by) for each in known)
        if rule.subject and not (new or covered or rule.subject in [u.subject for u in unseen]):
            outcome.silent.append(seen.subject(rule))
        if new and new[-1].final:
            break
        if follow and new and new[-1].refit and not seen.where:
            return _without_fault(case, rules[at + 1 :], known, outcome)
        if follow and new and new[-1].robust:
            return _under_errors(case, rules[at + 1 :], known, outcome)
    return outcome


def _under_errors(
    case: Case, rules: Sequence[Rule], known: list[Evidence], outcome: _Outcome
) -> _Outcome:
    """Completes an outcome whose last finding is that the rows are dependent."""
    cause, finding = outcome.found.pop()
    assert cause.robust
    before = _apply(case, rules, known)
    after = _apply(replace(case, model=cause.robust), rules, known, follow=True)
    gone = [each for each in before.findings if not any(_same(each, a) for a in after.findings)]
    outcome.found += [_Found(cause, under_errors(finding, gone, after.findings)), *after.found]
    outcome.silent += [rule for rule in after.silent if rule in before.silent]
    outcome.skipped += after.skipped
    return outcome


def _without_fault(
    case: Case, rules: Sequence[Rule], known: list[Evidence], outcome: _Outcome
) -> _Outcome:
    """Completes an outcome whose last finding is the fault."""
    fault, finding = outcome.found.pop()
    assert fault.refit
    before = _apply(case, rules, known)
    after = _apply(asked_of(case, fault.refit), rules, known, follow=True)
    gone = [each for each in before.findings if not any(_same(each, a) for a in after.findings)]
    gone = [each for each in gone if not (each.rows and {*each.rows} <= {*fault.rows})]
    aside = set_aside(case.model, fault.refit, fault.rows)
    outcome.found.append(_Found(fault, with_symptoms(finding, aside, gone)))
    outcome.found += [
        each._replace(finding=judged_without(each.finding, aside)) for each in after.found
    ]
    # What the fault causes is there in the model as it was asked for, so it gets no all-clear.
    outcome.silent += [each for each in after.silent if each in before.silent]
    outcome.skipped += after.skipped
    return outcome


def asked_of(case: Case, model: Model) -> Case:
    """The same question, of a model that may lack some of the terms."""

    def moved(terms: frozenset[int]) -> frozenset[int]:
        names = {case.design.names[term] for term in terms}
        return frozenset(at for at, name in enumerate(model.design.names) if name in names)

    return replace(case, model=model, exposure=moved(case.exposure), keep=moved(case.keep))


def _same(one: Finding, other: Finding) -> bool:
    """Whether two findings are of the same trouble, though their figures may differ."""
    if "overlap" in (one.code, other.code) and other.code in ("dependency", "broken_identity"):
        return not {*one.variables}.isdisjoint(other.variables)
    if (one.code, one.evidence.get("kind")) != (other.code, other.evidence.get("kind")):
        return False
    return one.variables == other.variables or not {*one.variables}.isdisjoint(other.variables)

"""Checking the model that a missed curve, a missed interaction or a wrong scale calls for.

A finding that is gone in that model is a symptom. One that shows only there was hidden.
"""

from dataclasses import replace

from unknot.findings.case import Case
from unknot.findings.catalogue import (
    CODING,
    DEPENDENT_ROWS,
    EXCESS_ZEROS,
    INFLUENTIAL_ROWS,
    OVERLAP,
    PROPORTIONAL_HAZARDS,
    PROPORTIONAL_ODDS,
)
from unknot.findings.causes import Found, Results, apply_rules, asked_of
from unknot.findings.evidence import Evidence, NotChecked, Sign
from unknot.findings.forms import Form
from unknot.findings.rule import Rule
from unknot.findings.rules.assumption.patterns import Pattern
from unknot.findings.rules.excess_zeros import ExcessZeros
from unknot.findings.rules.influence.evidence import InfluentialRows
from unknot.findings.rules.overlap.rule import Overlap
from unknot.findings.rules.proportional import NotProportional
from unknot.findings.rules.rival_causes import are_ordinary
from unknot.findings.wording import symptoms
from unknot.findings.wrong_kind import with_likely_symptoms
from unknot.models.excerpts import MOST_ROWS
from unknot.output.finding import Finding

_RULES: dict[type[Evidence], list[Rule]] = {
    InfluentialRows: [INFLUENTIAL_ROWS],
    Sign: [INFLUENTIAL_ROWS],  # Only those that name rows.
    NotProportional: [PROPORTIONAL_HAZARDS, PROPORTIONAL_ODDS],
    ExcessZeros: [EXCESS_ZEROS],
}
"""For each kind of evidence that can be a symptom, the rules that give it."""
_HIDDEN = {"dependent_rows": DEPENDENT_ROWS, "influential_rows": INFLUENTIAL_ROWS}


def with_advice_checked(case: Case, results: Results) -> Results:
    cause = next((each for each in results.found if isinstance(each.evidence, Pattern)), None)
    pattern = cause.evidence if cause else None
    if not (cause and isinstance(pattern, Pattern) and (form := pattern.form)):
        return results
    if pattern.deferred or pattern.refit:
        return results
    advised = asked_of(case, form.model)
    results = _absorbing(advised, cause, form, results)
    is_firm = pattern.severity != "note" and form.kind != "interaction"
    if is_firm and case.model.n <= 20 * MOST_ROWS:
        if form.is_curve and pattern.shift and pattern.shift.size >= 1:
            results = _with_curved_figures(advised, cause.finding, form, results)
        return _revealing(advised, cause.finding, form, results)
    return results


def _absorbing(advised: Case, cause: Found, form: Form, results: Results) -> Results:
    def can_cause(seen: Evidence) -> bool:
        """Rows that move one slope are not explained by a curve in another."""
        if not isinstance(seen, InfluentialRows):
            return True
        is_shared = not {*seen.variables}.isdisjoint(cause.evidence.variables)
        return not seen.vifs and (is_shared or form.is_rescaling or seen.outlying)

    gone = [e for e in results.found if can_cause(e.evidence) and _is_gone(advised, e.evidence)]
    whole = with_likely_symptoms(cause.finding, [each.finding for each in gone])
    left = (each for each in results.found if not any(each is one for one in gone))
    rows = [each for each in results.remarks if isinstance(each, Sign) and each.rows]
    if rows := [each for each in rows if form.is_rescaling and _is_gone(advised, each)]:
        whole = replace(whole, details=[*whole.details, symptoms.also_seen([str(rows[0])])])
    return Results(
        [each._replace(finding=whole) if each is cause else each for each in left],
        results.silent,
        [each for each in results.remarks if each not in rows[:1]],
    )


def _is_gone(advised: Case, seen: Evidence) -> bool:
    if seen.refit or not (rules := _RULES.get(type(seen))):
        return False
    again = apply_rules(advised, rules)
    if any(isinstance(each, NotChecked) for each in again.remarks):
        return False
    if not seen.rows:
        return not again.found
    if any({*each.rows} & {*seen.rows} for each in again.findings):
        return False
    is_doubted = any({*each.rows} & {*seen.rows} for each in again.remarks)
    return not is_doubted or (seen.outlying and are_ordinary(advised, advised.model, seen.rows))


def _with_curved_figures(advised: Case, cause: Finding, form: Form, results: Results) -> Results:
    """The exposure's collinearity is not to be told with an estimate that the curve overturns."""

    def own(found: list[Found]) -> Found | None:
        groups = (each for each in found if isinstance(each.evidence, Overlap))
        return next((e for e in groups if not names.isdisjoint(e.finding.variables)), None)

    names = {*advised.design.variables_of(advised.exposure)}
    if not (old := own(results.found)):
        return results
    if not (new := own(apply_rules(advised, [CODING, OVERLAP]).found)):
        return results
    told = old._replace(finding=_judged(new.finding, cause, form))
    return replace(results, found=[told if each is old else each for each in results.found])


def _judged(finding: Finding, cause: Finding, form: Form) -> Finding:
    change = "with the curve" if form.is_curve else "on the log scale"
    for earlier in [change, *reversed(cause.evidence.get("judged", ()))]:
        finding = symptoms.judged(finding, earlier, form.model)
    return finding


def _revealing(advised: Case, cause: Finding, form: Form, results: Results) -> Results:
    told = {each.code for each in results.findings}
    for rule in (rule for code, rule in _HIDDEN.items() if code not in told):
        again = apply_rules(advised, [rule])
        if rule is DEPENDENT_ROWS and again.silent:  # Any doubt came from the misfit.
            kept = (
                e for e in results.remarks if e.rule != rule.subject or isinstance(e, NotChecked)
            )
            results = replace(results, remarks=[*kept])
        for seen, finding in again.found:
            if seen.severity == "note" or (seen.rows and not (seen.outlying and advised.exposure)):
                continue
            hidden = Found(Hidden(severity=seen.severity), _judged(finding, cause, form))
            results = Results(
                [*results.found, hidden],
                [each for each in results.silent if each != rule.subject],
                [each for each in results.remarks if each.rule != rule.subject],
            )
    return results


class Hidden(Evidence):
    """What is found only in the advised model, and so is told after the advice."""

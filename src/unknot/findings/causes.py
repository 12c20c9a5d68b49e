"""Applying the rules in order, so that a root cause takes charge of what follows it.

What would be found only because of it is told as its symptom. Later rules judge the model with a
probable error put right, but with rows that are merely outlying.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from unknot.collinearity.vif import inflation
from unknot.data.column_names import names_calendar
from unknot.findings.case import Case
from unknot.findings.catalogue import (
    ASSUMPTION,
    CODING,
    DEPENDENT_ROWS,
    INFLUENTIAL_ROWS,
    OVERDISPERSION,
)
from unknot.findings.evidence import NO_CLAIM, Evidence, Inconclusive, NotChecked, Remark, Sign
from unknot.findings.imputed import stand_in, subject_of
from unknot.findings.rule import Rule, why_not
from unknot.findings.rules.assumption.patterns import Curvature, Pattern, mean_mended
from unknot.findings.rules.dependent_rows.series import Autocorrelation, SharedTrend
from unknot.findings.rules.dependent_rows.units import RepeatedUnits
from unknot.findings.rules.influence.evidence import InfluentialRows
from unknot.findings.rules.outcome_type import WrongOutcome
from unknot.findings.shifts import other_than, within
from unknot.findings.wording import symptoms
from unknot.findings.wrong_kind import WrongKind, is_about_distribution, with_likely_symptoms
from unknot.models.model import Model
from unknot.models.rows import leaving_out
from unknot.output.finding import Finding

_OTHER_MODEL = "as a finding calls for another kind of model"
_GROSS = 1 / 3
"""Our choice: the share of what is unexplained that a curve takes up."""


class Found(NamedTuple):
    evidence: Evidence
    finding: Finding


@dataclass
class Results:
    """Of applying some rules."""

    found: list[Found] = field(default_factory=list)
    silent: list[str] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)

    @property
    def findings(self) -> list[Finding]:
        return [each.finding for each in self.found]

    def __add__(self, later: "Results") -> "Results":
        return Results(
            self.found + later.found, self.silent + later.silent, self.remarks + later.remarks
        )


def apply_rules(
    case: Case, rules: Sequence[Rule], earlier: Sequence[Evidence] = (), follow: bool = False
) -> Results:
    """With `follow`, a root cause takes charge of the remaining rules."""
    judged = case.as_judged()
    known = list(earlier)
    results = Results()
    for at, rule in enumerate(rules):
        if not judged.circular and any(each.circular for each in known):
            case, judged = (replace(each, circular=True) for each in (case, judged))
        seen = stand_in(case, rule, known)
        examined = seen.case if rule.own_model else seen.case.as_judged() if seen.where else judged
        if any(isinstance(each, rule.void_after) for each in known):
            results.remarks.append(NotChecked(subject_of(rule, case.model), _OTHER_MODEL))
            continue
        reasons = (why_not(examined, need) for need in rule.needs)
        if (reason := next((each for each in reasons if each is not None), None)) is not None:
            if reason and rule.subject:
                results.remarks.append(NotChecked(subject_of(rule, case.model), reason))
            continue
        evidence = rule.find(examined, known)
        new = [seen.pooled(each) for each in evidence if not isinstance(each, Remark)]
        remarks = _remarks(evidence, seen.subject(rule))
        results.remarks += [replace(each, rule=rule.subject) for each in remarks]
        results.found += [Found(each, seen.labelled(rule.word(seen.case, each))) for each in new]
        known += new
        if rule.subject and not (evidence or _is_covered(rule, known)):
            results.silent.append(seen.subject(rule))
        if new and new[-1].final:
            break
        if follow and new and (complete := _continuation(rule, new[-1], stood_in=bool(seen.where))):
            cause = results.found.pop()
            return results + complete(case, rules[at + 1 :], known, cause)
    return results


def _remarks(evidence: Sequence[Evidence], subject: str) -> list[Remark]:
    """A rule is listed as inconclusive only if it has nothing more to say."""
    said = [each for each in evidence if each is not NO_CLAIM]
    doubts = [each for each in said if isinstance(each, Inconclusive)]
    if doubts and len(doubts) == len(said):
        return [replace(doubts[0], subject=doubts[0].subject or subject)]
    return [each for each in said if isinstance(each, NotChecked | Sign)]


def _is_covered(rule: Rule, known: list[Evidence]) -> bool:
    """Whether a rule's silence may be only because an earlier finding holds what it would say."""
    if rule is ASSUMPTION and any(each.rows and not each.refit for each in known):
        return True
    return rule.is_covered(known)


def _continuation(
    rule: Rule, cause: Evidence, stood_in: bool
) -> Callable[[Case, Sequence[Rule], list[Evidence], Found], Results] | None:
    if isinstance(cause, WrongKind):
        return _after_wrong_kind
    if rule is DEPENDENT_ROWS:
        return _after_dependence
    if rule is OVERDISPERSION:
        return _after_overdispersion
    if cause.refit and not stood_in:
        return _after_error
    if isinstance(cause, InfluentialRows) and _calls_for_logs(cause):
        return _after_wrong_scale
    return _after_outliers if cause.outlying and not stood_in else None


def _after_error(case: Case, rules: Sequence[Rule], known: list[Evidence], cause: Found) -> Results:
    """The rest is judged with the error put right."""
    error = cause.evidence
    assert error.refit
    before = apply_rules(case, rules, known)
    after = apply_rules(asked_of(case, error.refit), rules, known, follow=True)
    gone = [each for each in before.findings if not _is_among(each, after.findings)]
    gone = [each for each in gone if not _same(each, cause.finding)]
    gone = [each for each in gone if not (each.rows and {*each.rows} <= {*error.rows})]
    gone = [each for each in gone if _falls_far(each, case, error.refit)]
    gone = [each for each in gone if not _lingers(each, after)]
    change = symptoms.correction(case.model, [error])
    found = [Found(error, symptoms.with_symptoms(cause.finding, gone, change))]
    found += [
        each._replace(finding=symptoms.judged(each.finding, change, error.refit))
        for each in after.found
    ]
    return Results(found, _silent_in_both(before, after), after.remarks)


def _lingers(symptom: Finding, after: Results) -> bool:
    """Whether it is still told: as a weaker sign, or as what the advised errors allow for."""
    if symptom.evidence.get("kind") == "overdispersion":
        return any("dispersion_allowed_for" in each.evidence for each in after.findings)
    return any({*symptom.rows} & {*each.rows} for each in after.remarks)


def _after_outliers(
    case: Case, rules: Sequence[Rule], known: list[Evidence], cause: Found
) -> Results:
    """The rest is judged with the rows. What is not there without them is their symptom."""
    later = apply_rules(case, rules, known, follow=True)
    gone = _caused_by(cause.evidence, case, rules, known, later.findings)
    left = [each for each in later.found if not any(each.finding is other for other in gone)]
    cause = cause._replace(finding=symptoms.with_symptoms(cause.finding, gone))
    return replace(later, found=[cause, *left])


def _after_wrong_scale(
    case: Case, rules: Sequence[Rule], known: list[Evidence], cause: Found
) -> Results:
    """A later finding with the same remedy is its symptom."""
    results = _after_outliers(case, rules, known, cause)
    first, *later = results.found
    gone = [each.finding for each in later if _calls_for_logs(each.evidence)]
    left = [each for each in later if not _calls_for_logs(each.evidence)]
    first = first._replace(finding=with_likely_symptoms(first.finding, gone))
    return replace(results, found=[first, *left])


def _calls_for_logs(found: Evidence) -> bool:
    form = found.form if isinstance(found, InfluentialRows | Pattern) else None
    return bool(form and form.is_rescaling)


def _after_dependence(
    case: Case, rules: Sequence[Rule], known: list[Evidence], cause: Found
) -> Results:
    """The rest is judged under the advised errors, unless a few rows are all that is dependent."""
    before = apply_rules(case, rules, known, follow=True)
    for at, (rows, finding) in enumerate(before.found):
        decide = rows.outlying or (isinstance(rows, InfluentialRows) and rows.severity != "note")
        if decide and _caused_by(rows, case, [DEPENDENT_ROWS], known[:-1], [cause.finding]):
            before.found[at] = Found(rows, symptoms.with_symptoms(finding, [cause.finding]))
            return before
    if _is_in_time(cause.evidence) and (curve := _gross_curve(before)):
        rest = [DEPENDENT_ROWS, *(each for each in rules if each is not CODING)]
        curved = _after_error(case, rest, [*known[:-1], curve.evidence], curve)
        left = [each.evidence for each in curved.found if each.finding.code == "dependent_rows"]
        if not left or (isinstance(cause.evidence, Autocorrelation) and _is_brief(left[0])):
            return curved
    if not (robust := cause.evidence.robust):
        return Results([cause]) + before
    after = apply_rules(replace(case, model=robust), rules, known, follow=True)
    after = _within_blocks(case, cause.evidence, known, after)
    gone = [each for each in before.findings if not _is_among(each, after.findings)]
    found = [cause._replace(finding=symptoms.under_errors(cause.finding, gone, after.findings))]
    if robust.n < case.model.n:
        change = f"in the {robust.n:,} rows that those errors can use"
        after.found = [
            e._replace(finding=symptoms.judged(e.finding, change, robust)) for e in after.found
        ]
    found += after.found
    return Results(found, _silent_in_both(before, after), after.remarks)


def _within_blocks(case: Case, cause: Evidence, known: list[Evidence], later: Results) -> Results:
    """To leave out a row unbalances the blocks, which moves an estimate that ignores them."""
    rows = [each for each in later.found if isinstance(each.evidence, InfluentialRows)]
    if not (isinstance(cause, RepeatedUnits) and cause.within and cause.are_blocks and rows):
        return later
    again = apply_rules(asked_of(case, cause.within.model), [INFLUENTIAL_ROWS], known)
    is_unseen = any(isinstance(each, NotChecked) for each in again.remarks)
    if again.found or is_unseen or rows[0].evidence.refit:
        return later
    return replace(later, found=[each for each in later.found if each is not rows[0]])


def _is_brief(left: Evidence) -> bool:
    """If residuals still wander beside a curve, it may only follow one stretch of their path."""
    is_lasting = isinstance(left, Autocorrelation) and left.persists
    return not (is_lasting or isinstance(left, SharedTrend))


def _is_in_time(found: Evidence) -> bool:
    is_seasonal = isinstance(found, RepeatedUnits) and all(map(names_calendar, found.variables))
    is_trend = isinstance(found, SharedTrend) and found.trend_explains
    return is_seasonal or (isinstance(found, Autocorrelation) and not is_trend)


def _gross_curve(later: Results) -> Found | None:
    """Such a curve makes residuals alike by itself, in runs or within seasons."""
    for found, finding in later.found:
        form = found.form if isinstance(found, Curvature) else None
        if form and form.is_curve and form.share >= _GROSS and found.severity != "note":
            return Found(replace(found, refit=form.model, correction="with the curve"), finding)
    return None


def _after_overdispersion(
    case: Case, rules: Sequence[Rule], known: list[Evidence], cause: Found
) -> Results:
    """A missed curve that accounts for it takes its place."""
    later = apply_rules(case, rules, known, follow=True)
    for at, (evidence, curve) in enumerate(later.found):
        if "dispersion_refit" in curve.evidence:
            later.found[at] = Found(evidence, symptoms.in_place_of(curve, cause.finding))
            return later
        if isinstance(evidence, Pattern) and (mended := mean_mended(case, evidence)):
            left = mended.pearson_dispersion
            if left < case.model.pearson_dispersion / 2:
                cause = cause._replace(finding=symptoms.partly_lack_of_fit(cause.finding, left))
                del later.found[at]
                first = Found(evidence, symptoms.as_severe(curve, cause.finding))
                return Results([first, cause]) + later
    return Results([cause]) + later


def _after_wrong_kind(
    case: Case, rules: Sequence[Rule], known: list[Evidence], cause: Found
) -> Results:
    """The rest is judged in the model as it is. What the advice would end is a symptom."""
    wrong = cause.evidence
    assert isinstance(wrong, WrongKind)
    later = apply_rules(case, rules, known, follow=True)
    if any(isinstance(each.evidence, Curvature) for each in later.found):
        cause = _with_any_curve(case, known, cause)
    if "p_value_refit" in cause.finding.evidence and any(e.robust for e, _ in later.found):
        cause = cause._replace(finding=symptoms.before_advised_errors(cause.finding))
    gone = [
        each for each in later.findings if wrong.new_distribution and is_about_distribution(each)
    ]
    for kind, rule in ((InfluentialRows, INFLUENTIAL_ROWS), (Pattern, ASSUMPTION)):
        own = (each for found, each in later.found if isinstance(found, kind) and not found.refit)
        suspects = [each for each in own if symptoms.symptom(each) and not _is_among(each, gone)]
        if suspects and wrong.advised:
            left = apply_rules(asked_of(case, wrong.advised), [rule, OVERDISPERSION], known)
            unseen = (each.subject for each in left.remarks if isinstance(each, NotChecked))
            if subject_of(rule, wrong.advised) not in unseen:
                gone += [each for each in suspects if not _is_among(each, left.findings)]
    kept = [each for each in later.found if not any(each.finding is other for other in gone)]
    return replace(
        later, found=[cause._replace(finding=with_likely_symptoms(cause.finding, gone)), *kept]
    )


def _with_any_curve(case: Case, known: list[Evidence], cause: Found) -> Found:
    """A conclusion that changes in another kind of model may change back with a curve there."""
    wrong = cause.evidence
    if not (isinstance(wrong, WrongOutcome) and wrong.trial and wrong.change and case.exposure):
        return cause
    advised = asked_of(case, wrong.trial.model)
    for curve, _ in apply_rules(advised, [ASSUMPTION], known).found:
        if isinstance(curve, Curvature) and curve.shift and curve.shift.changes_conclusion:
            return cause._replace(finding=symptoms.in_advised_model(cause.finding, advised, curve))
    return cause


def _caused_by(
    cause: Evidence, case: Case, rules: Sequence[Rule], known: list[Evidence], found: list[Finding]
) -> list[Finding]:
    """Those of some findings that the rules do not make without the cause's rows."""
    if not (suspects := [each for each in found if symptoms.symptom(each)]):
        return []
    rest = within(case.model, other_than(cause.rows)) or leaving_out(case.model, cause.rows)
    if not rest:
        return []
    left = apply_rules(asked_of(case, rest), rules, known).findings
    return [each for each in suspects if not _is_among(each, left) and _falls_far(each, case, rest)]


def _falls_far(symptom: Finding, case: Case, rest: Model) -> bool:
    """Collinearity has not disappeared if its VIFs have only slipped under the threshold."""
    if symptom.code != "overlap":
        return True
    before, after = (
        inflation(each.geometry).worst[each.design.terms_with(symptom.variables)].max(initial=1)
        for each in (case.model, rest)
    )
    return bool(after <= before / case.limits.vif_change)


def _silent_in_both(before: Results, after: Results) -> list[str]:
    """A symptom is there in the model as it was asked for, so it gets no all-clear."""
    return [each for each in after.silent if each in before.silent]


def asked_of(case: Case, model: Model) -> Case:
    """The same question, of a model that may lack some of the terms."""

    def moved(terms: frozenset[int]) -> frozenset[int]:
        """A term that has become a curve is known by its variables."""
        old, new = case.design, model.design
        names = {old.names[at] for at in terms}
        curved = [old.term_variables[at] for at in terms if old.names[at] not in new.names]
        places = enumerate(zip(new.names, new.term_variables, strict=True))
        return frozenset(
            at
            for at, (name, own) in places
            if name in names or (own in curved and name not in old.names)
        )

    return replace(case, model=model, exposure=moved(case.exposure), keep=moved(case.keep))


def _is_among(one: Finding, others: Sequence[Finding]) -> bool:
    return any(_same(one, other) for other in others)


def _same(one: Finding, other: Finding) -> bool:
    """Whether two findings are of the same trouble, though their figures may differ."""
    shared = not {*one.variables}.isdisjoint(other.variables)
    if one.code == "overlap" and other.code in ("dependency", "broken_identity"):
        return shared
    if one.code != other.code:
        return False
    if one.code == "dependent_rows" or (symptoms.is_curve(one) and symptoms.is_curve(other)):
        return True
    same_kind = one.evidence.get("kind") == other.evidence.get("kind")
    return same_kind and (shared or not (one.variables and other.variables))

"""What goes when a fault in the data is set aside, and which fit a finding's figures are from."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from unknot.findings.case import Case
from unknot.findings.evidence import Evidence
from unknot.findings.rules.assumption.patterns import Curvature
from unknot.findings.shifts import Shift
from unknot.findings.wording.refits import change_in_words
from unknot.models.model import Model
from unknot.output.finding import SEVERITIES, Finding
from unknot.output.glossary import Format
from unknot.output.tables import Column, Spanner, Table
from unknot.output.words import capital, listed, number, rows_listed

_MOST_NAMED = 4
_STILL_DISPERSED = 4
_SYMPTOMS = {
    "overlap": "the collinearity of {}",
    "dependency": "the exact relation of {}",
    "broken_identity": "the exceptions to a formula among {}",
    "coupling": "the coupling of {}",
    "separation": "the separation by {}",
    "sign_reversal": "the sign reversal of {}",
    "influential_rows": "the influence of {rows}",
    "dependent_rows": "the correlation of the residuals",
    "overdispersion": "the overdispersion",
    "unequal_variance": "the unequal variance",
    "curvature": "the curvature of the residuals",
    "interaction": "the interaction of {}",
    "calibration": "the poor calibration",
    "proportional_hazards": "the change over time in the effect of {}",
    "proportional_odds": "the change between cuts in the effect of {}",
}
"""By a finding's kind, or else its code."""


def correction(model: Model, faults: Iterable[Evidence]) -> str:
    """What their refits change, one after another, such as "without row 12"."""
    said = []
    for fault in faults:
        assert fault.refit
        said.append(fault.correction or f"without {_left_out(model, fault.refit, fault.rows)}")
        model = fault.refit
    return ", and ".join(dict.fromkeys(said))


def _left_out(model: Model, refit: Model, rows: Sequence[int]) -> str:
    if terms := [each for each in model.design.labels if each not in refit.design.labels]:
        return listed(terms, most=2)
    return rows_listed(rows) if model.n - refit.n == len(rows) == 1 else "the suspect rows"


def with_symptoms(cause: Finding, gone: Sequence[Finding], change: str = "") -> Finding:
    details = [*cause.details]
    if told := list(dict.fromkeys(filter(None, map(symptom, gone)))):
        verb = "are" if told[1:] else "is"
        comma = any(" and " in each for each in told[:-1])
        joined = ", and ".join(told) if comma else listed(told)
        change = change or f"without {'these rows' if cause.rows[1:] else 'this row'}"
        details.append(f"{capital(change)}, {joined} {verb} no longer flagged.")
    return _having(replace(cause, details=details), gone)


def under_errors(cause: Finding, gone: Sequence[Finding], left: Sequence[Finding]) -> Finding:
    """What only loses its significance under them is not worth a sentence."""
    said = []
    for each in gone:
        if each.evidence.get("kind") == "overdispersion" and (size := each.evidence["dispersion"]):
            cause = replace(cause, evidence={**cause.evidence, "dispersion_allowed_for": size})
            said.append(
                f"The counts are also overdispersed ({number(size, 2)} times the model's "
                "variance). The advised errors allow for that too, so it is part of the widening."
            )
    said += ["The remaining checks use the advised errors."] if left else []
    return _having(replace(cause, details=[*cause.details, *said]), gone)


def partly_lack_of_fit(overdispersion: Finding, left: float) -> Finding:
    said = (
        "Much of it is lack of fit: with the curve or interaction that is found above, the "
        f"dispersion is {number(left, 2)}."
    )
    severity = max(overdispersion.severity, "caution", key=SEVERITIES.index)
    if left >= _STILL_DISPERSED:
        details = [*overdispersion.details, f"{said} Mend that, and allow for the rest."]
        return replace(overdispersion, severity=severity, details=details)
    first = f"{said} Mend that first, and then judge the dispersion."
    return replace(overdispersion, severity=severity, suggestion=first, action=None, lead_in="")


def before_advised_errors(cause: Finding) -> Finding:
    said = (
        "Neither test has the errors that another finding advises, and that model needs them too."
    )
    return replace(cause, details=[*cause.details, said])


def also_seen(told: Sequence[str]) -> str:
    return f"Also seen, and perhaps only {'symptoms' if told[1:] else 'a symptom'}: {listed(told)}."


def in_advised_model(cause: Finding, advised: Case, curve: Curvature) -> Finding:
    """The test that the cause quotes is of a model that still lacks a curve."""
    assert curve.shift
    said = (
        f"That model needs a curve in {listed(curve.variables)} too. With it, "
        f"{change_in_words(advised, curve.shift)}."
    )
    return replace(cause, details=[*cause.details, said])


def _having(cause: Finding, gone: Sequence[Finding]) -> Finding:
    every = [*cause.evidence.get("symptoms", ())]
    every += [{"code": each.code, "variables": each.variables} for each in gone]
    return replace(cause, evidence={**cause.evidence, "symptoms": every})


def is_curve(finding: Finding) -> bool:
    return finding.evidence.get("kind") in ("curvature", "calibration")


def in_place_of(cause: Finding, gone: Finding) -> Finding:
    return _having(as_severe(cause, gone), [gone])


def as_severe(cause: Finding, symptom: Finding) -> Finding:
    return replace(cause, severity=min(cause.severity, symptom.severity, key=SEVERITIES.index))


def judged(finding: Finding, change: str, refit: Model) -> Finding:
    """A finding about a corrected model. A later correction has had its turn already."""
    changes = [change, *finding.evidence.get("judged", ())]
    headline = finding.headline.removeprefix(_lead(changes[1:]))
    evidence = {"judged_formula": refit.design.formula.text, **finding.evidence, "judged": changes}
    return replace(finding, headline=_lead(changes) + headline, evidence=evidence)


def _lead(changes: list[str]) -> str:
    return f"{capital(', and '.join(changes))}: " if changes else ""


def symptom(finding: Finding) -> str:
    """Empty for a finding that no other can cause."""
    wording = _SYMPTOMS.get(finding.evidence.get("kind", "")) or _SYMPTOMS.get(finding.code, "")
    reversed_ = [each["name"] for each in finding.evidence.get("effects", ())]
    names = listed(reversed_ or finding.variables, most=_MOST_NAMED)
    return wording.format(names, rows=rows_listed(finding.rows, _MOST_NAMED))


def shift_figures(case: Case, moved: Sequence[Shift]) -> dict[str, list[object]]:
    """Effects as people report them, with some rows and without."""
    return {
        "terms": [each.contrast.label for each in moved],
        "estimate": [case.effect(each.before["estimate"]) for each in moved],
        "p_value": [each.before["p_value"] for each in moved],
        "estimate_without": [case.effect(each.after["estimate"]) for each in moved],
        "p_value_without": [each.after["p_value"] for each in moved],
    }


def shift_table(case: Case, moved: Sequence[Shift], them: str) -> Table | None:
    """Of each term, the contrast that moves most."""
    style: Format = "effect" if case.model.family.scale.is_ratio else "estimate"

    def fit(heading: str, suffix: str) -> Spanner:
        estimate = Column(f"estimate{suffix}", case.effect_name, style)
        return Spanner(heading, [estimate, Column(f"p_value{suffix}", "p", "p")])

    terms = [each.contrast.term for each in moved]
    firsts = sorted(map(terms.index, set(terms)))
    fits = fit(f"with {them}", ""), fit("without", "_without")
    table = Table(
        shift_figures(case, moved), [Column("terms", "", "text"), *fits], rows=firsts, most=6
    )
    return table if moved else None

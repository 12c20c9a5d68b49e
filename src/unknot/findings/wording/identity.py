"""A formula among the predictors, and any rows that break it."""

from collections.abc import Iterator
from dataclasses import replace
from math import isfinite

from unknot.collinearity.compositions import is_whole
from unknot.collinearity.identities.identity import Identity
from unknot.data.names import quoted
from unknot.findings.actions import action, formula_without, recheck
from unknot.findings.case import Case
from unknot.findings.rules.identity import (
    BrokenIdentity,
    Composition,
    HiddenIdentity,
    spare_variable,
)
from unknot.findings.wording.advice import Advice, finding
from unknot.findings.wording.dependency import PARTS_ADVICE
from unknot.output.finding import Finding
from unknot.output.words import listed, number, plain, rows_listed, spelt

_HARMLESS = "That costs your question little, and needs no remedy."


def word_identity(case: Case, found: BrokenIdentity | HiddenIdentity | Composition) -> Finding:
    if isinstance(found, Composition):
        return _composition(case, found)
    return _broken(case, found) if isinstance(found, BrokenIdentity) else _hidden(case, found)


def _broken(case: Case, found: BrokenIdentity) -> Finding:
    identity, broken, n = found.identity, found.breaks, case.model.n
    nearly = "" if identity.exact else ", nearly,"
    headline = f"{identity}{nearly} in {n - broken.count:,} of {n:,} rows."
    these, them = "That one row hides", "it"
    if broken.count > 1:
        these, them = f"Those {broken.count:,} rows hide", "them"
    details = list(_first_rows(found))
    if found.hides_dependency:
        details.append(
            f"{these} the dependency: the largest VIF is {number(found.vif, 2)} with {them} and "
            f"{number(found.vif_without_rows, 2)} without {them}."
        )
    size = len(identity.variables)
    keep = "either one" if size == 2 else f"any {spelt(size - 1)} of the {spelt(size)}"
    check = f"Check {rows_listed(found.rows)}"
    advice, formula = _leave_one_out(case, identity, f"{check}, then keep {keep}.")
    if identity.is_polynomial:
        formula = None
        advice = _about_product(case, identity)
        advice = advice._replace(suggestion=f"{check}. {advice.suggestion}")
    figures = {
        "equation": str(identity),
        "situation": _situation(identity),
        "rows_broken": broken.count,
        "expected": broken.expected,
        "observed": broken.values[:, 0],
        "vif": found.vif,
        "vif_without_rows": found.vif_without_rows,
    }
    worded = finding("broken_identity", found, headline, details, advice, figures)
    return _recommending(worded, formula)


def _first_rows(found: BrokenIdentity) -> Iterator[str]:
    identity, broken = found.identity, found.breaks
    for row, expected, values in zip(found.rows[:3], broken.expected, broken.values, strict=False):
        given = [f"{name} {plain(v)}" for name, v in zip(identity.variables, values, strict=True)]
        yield (
            f"Row {row:,} has {listed([*given[1:], given[0]])}, where "
            f"{plain(expected, 4 if identity.product else 7)} is expected."
        )


def _hidden(case: Case, found: HiddenIdentity) -> Finding:
    identity = found.identity
    vif = f"their largest VIF is {number(found.vif, 2)}"
    within = ", to within rounding" if any(identity.steps.values()) else ""
    if not identity.is_linear:
        why = (
            f"The model can be fitted ({vif}), but {identity.subject} cannot change with "
            f"{listed(identity.weights)} held fixed, so their coefficients cannot be read one by "
            "one."
        )
        advice, formula = _about_product(case, identity), None
    else:
        why = f"Only rounding tells them apart ({vif}), so their separate estimates are noise."
        suggestion = "Leave out the one that matters least to your question."
        advice, formula = _leave_one_out(case, identity, suggestion)
    figures = {"equations": [str(identity)], "vif": found.vif, "situation": _situation(identity)}
    headline = f"{identity} in every row{within}."
    return _recommending(finding("dependency", found, headline, [why], advice, figures), formula)


def _situation(identity: Identity) -> str | None:
    if identity.is_polynomial:
        return "polynomial_term" if len(identity.weights) == 1 else "interaction_term"
    if {*identity.weights.values()} == {-1} and not identity.product:
        return "compositional" if is_whole(identity.constant) else None
    return "ratio" if identity.product and min(identity.weights.values()) < 0 else None


def _composition(case: Case, found: Composition) -> Finding:
    terms, total, sd = found.parts
    headline = (
        f"Compositional data: {case.names(terms)} add up to about {number(total)} "
        f"(SD {number(sd, 2)})."
    )
    detail = f"So a part seldom rises unless others fall. Their VIFs reach {number(found.vif)}."
    figures = {"situation": "compositional", "total": total, "sd": sd, "vif": found.vif}
    advice, formula = Advice(PARTS_ADVICE, action(case.model, "vif"), "To see their VIFs:"), None
    if found.severity == "note":
        advice = advice._replace(suggestion=_HARMLESS if case.has_estimates else "")
    elif found.reference is not None:
        formula = formula_without(case.model, [found.reference])
        lead_in = f"Without {case.names([found.reference])}"
        if isfinite(found.vif_after):
            lead_in += f", the largest VIF of the other parts is {number(found.vif_after)}"
            figures["vif_after"] = found.vif_after
        advice = Advice(PARTS_ADVICE, recheck(case, formula), f"{lead_in}:")
    figures["equations"] = [f"{' + '.join(found.variables)} ≈ {number(total)}"]
    return _recommending(finding("dependency", found, headline, [detail], advice, figures), formula)


def _recommending(worded: Finding, formula: str | None) -> Finding:
    """A note costs nothing, so the model can stay as it is."""
    return replace(
        worded, recommended=formula if worded.action and worded.severity != "note" else None
    )


def _about_product(case: Case, identity: Identity) -> Advice:
    own = case.design.terms_with([identity.subject])
    if not (identity.is_polynomial and len(own) == 1):
        return _leave_one_out(case, identity, "Keep those that fit your question.")[0]
    sound = "If a curve or an interaction is meant, the model is sound."
    if not case.can_drop(own):
        return Advice(sound, action(case.model, "vif"), "To see their VIFs:")
    raised = (
        f"{quoted(name)}^{power:g}" if power > 1 else quoted(name)
        for name, power in identity.weights.items()
    )
    return Advice(
        f"{sound} Write it in the formula, so that the terms are known to be related.",
        recheck(case, f"{formula_without(case.model, own)} + I({' * '.join(raised)})"),
    )


def _leave_one_out(case: Case, identity: Identity, suggestion: str) -> tuple[Advice, str | None]:
    if name := spare_variable(case, identity):
        formula = formula_without(case.model, case.design.terms_with([name]))
        return Advice(suggestion, recheck(case, formula), f"Without {name}:"), formula
    return Advice(suggestion, action(case.model, "vif"), "To see their VIFs:"), None

"""A formula among the predictors, and any rows that break it."""

from collections.abc import Iterator

from unknot.collinearity.identities.identity import Identity
from unknot.data.names import quoted
from unknot.findings.actions import action, formula_without, recheck, recheck_without
from unknot.findings.case import Case
from unknot.findings.rules.identity import BrokenIdentity, HiddenIdentity
from unknot.findings.wording.advice import Advice, finding
from unknot.output.finding import Finding
from unknot.output.words import listed, number, plain, rows_listed, spelt


def word_identity(case: Case, found: BrokenIdentity | HiddenIdentity) -> Finding:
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
    advice = _leave_one_out(case, identity, f"Check {rows_listed(found.rows)}, then keep {keep}.")
    figures = {
        "equation": str(identity),
        "rows_broken": broken.count,
        "expected": broken.expected,
        "observed": broken.values[:, 0],
        "vif": found.vif,
        "vif_without_rows": found.vif_without_rows,
    }
    return finding("broken_identity", found, headline, details, advice, figures)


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
    vif = f"the largest VIF is {number(found.vif, 2)}"
    if identity.product:
        within = ", to within rounding" if any(identity.steps.values()) else ""
        why = (
            f"The model can be fitted ({vif}), but {identity.subject} cannot change with "
            f"{listed(identity.weights)} held fixed, so their coefficients cannot be read one by "
            "one."
        )
        advice = _about_product(case, identity)
    else:
        within = ", to within the last digit"
        why = f"Only that digit tells them apart ({vif}), so their separate estimates are noise."
        suggestion = "Leave out the one that matters least to your question."
        advice = _leave_one_out(case, identity, suggestion)
    figures = {"equations": [str(identity)], "vif": found.vif}
    return finding("dependency", found, f"{identity} in every row{within}.", [why], advice, figures)


def _about_product(case: Case, identity: Identity) -> Advice:
    own = case.design.terms_with([identity.subject])
    if not (identity.is_polynomial and len(own) == 1):
        return _leave_one_out(case, identity, "Keep those that fit your question.")
    raised = (
        f"{quoted(name)}^{power:g}" if power > 1 else quoted(name)
        for name, power in identity.weights.items()
    )
    return Advice(
        "If a curve or an interaction is meant, the model is sound. Write it in the formula, so "
        "that the terms are known to be related.",
        recheck(case, f"{formula_without(case.model, own)} + I({' * '.join(raised)})"),
    )


def _leave_one_out(case: Case, identity: Identity, suggestion: str) -> Advice:
    for name in identity.variables:
        terms = case.design.terms_with([name])
        if terms == case.droppable(terms):
            return Advice(suggestion, recheck_without(case, terms), f"Without {name}:")
    return Advice(suggestion, action(case.model, "vif"), "To see their VIFs:")

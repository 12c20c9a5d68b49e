"""A formula among the predictors: broken by a few rows, or one that the rank does not reveal."""

from collections.abc import Sequence

import numpy as np

from unknot.collinearity.identities.identity import Breaks, Identity, breaks
from unknot.collinearity.identities.search import search
from unknot.collinearity.vif import inflation
from unknot.data.names import quoted
from unknot.data.variables import Array
from unknot.findings.actions import command, formula_without, recheck
from unknot.findings.case import Case
from unknot.models.rows import leaving_out
from unknot.models.samples import numeric_predictors, sample_of
from unknot.output.finding import Finding
from unknot.output.words import listed, number, plain, spelt


def identity(case: Case, earlier: Sequence[Finding]) -> list[Finding]:
    names = numeric_predictors(case.model)
    if len(names) < 2:
        return []
    known = [set(each.variables) for each in earlier if each.code == "dependency"]
    findings = []
    for found in search(names, sample_of(case.model, names), case.limits.identity_r2):
        if any(members.issuperset(found.variables) for members in known):
            continue
        broken = breaks(case.model, found)
        if broken.count and broken.are_few(case.model.n) and _stand_out(found, broken):
            findings.append(_broken(case, found, broken))
        elif found.exact and not broken.count:
            findings += _product(case, found) if found.product else _rounded(case, found)
        else:
            continue
        known.append(set(found.variables))
    return findings


def _stand_out(found: Identity, broken: Breaks) -> bool:
    """Many rows that only just miss mean that the formula is wrong, not the rows."""
    return bool(np.quantile(broken.misses, 0.5 if found.exact else 0) > 2)


def _largest(vifs: Array, terms: list[int]) -> float:
    return float(np.fmax.reduce(vifs[terms]))


def _leave_one_out(case: Case, found: Identity) -> tuple[str, str]:
    for name in found.variables:
        terms = case.terms_with([name])
        if terms == case.droppable(terms):
            formula = formula_without(case.model, terms)
            return f"Without {name}:", recheck(case, formula)
    return "To see their VIFs:", command(case.model, "vif")


def _broken(case: Case, found: Identity, broken: Breaks) -> Finding:
    model, terms = case.model, case.terms_with(found.variables)
    rows, one = broken.rows.tolist(), broken.count == 1
    details = []
    for row, expected, values in zip(rows[:3], broken.expected, broken.values, strict=False):
        given = [f"{name} {plain(v)}" for name, v in zip(found.variables, values, strict=True)]
        details.append(
            f"Row {row:,} has {listed([*given[1:], given[0]])}, where "
            f"{plain(expected, 4 if found.product else 7)} is expected."
        )
    vif, clean = _largest(case.inflation.worst, terms), np.nan
    if broken.count == len(rows) and (refitted := leaving_out(model, rows)):
        clean = _largest(inflation(refitted.geometry).worst, terms)
    if clean >= case.limits.vif_change * vif:
        these = "That one row hides" if one else f"Those {broken.count:,} rows hide"
        them = "it" if one else "them"
        details.append(
            f"{these} the dependency: the largest VIF is {number(vif, 2)} with {them} and "
            f"{number(clean, 2)} without {them}."
        )
    without, step = _leave_one_out(case, found)
    size = len(found.variables)
    keep = "either one" if size == 2 else f"any {spelt(size - 1)} of the {spelt(size)}"
    nearly = "" if found.exact else ", nearly,"
    return Finding(
        "broken_identity",
        "serious",
        found.variables,
        f"{found}{nearly} in {model.n - broken.count:,} of {model.n:,} rows.",
        details,
        f"Check {'row' if one else 'rows'} {listed(rows)}, then keep {keep}. {without}",
        step,
        rows,
        {
            "equation": str(found),
            "rows_broken": broken.count,
            "expected": broken.expected,
            "observed": broken.values[:, 0],
            "vif": vif,
            "vif_without_rows": clean,
        },
    )


def _rounded(case: Case, found: Identity) -> list[Finding]:
    """A sum that only rounding keeps from being exact."""
    terms = case.terms_with(found.variables)
    vif = _largest(case.inflation.worst, terms)
    if vif < case.limits.vif:
        return []  # The model takes other functions of them, which are not tied.
    without, step = _leave_one_out(case, found)
    why = (
        f"Only that digit tells them apart (the largest VIF is {number(vif, 2)}), so their "
        "separate estimates are noise."
    )
    return [
        Finding(
            "dependency",
            case.severity(terms, "serious"),
            found.variables,
            f"{found} in every row, to within the last digit.",
            [why],
            f"Leave out the one that matters least to your question. {without}",
            step,
            evidence={"equations": [str(found)], "vif": vif},
        )
    ]


def _product(case: Case, found: Identity) -> list[Finding]:
    terms, own = case.terms_with(found.variables), case.terms_with([found.subject])
    vif = _largest(case.inflation.worst, terms)
    without, step = _leave_one_out(case, found)
    suggestion = f"Keep those that fit your question. {without}"
    polynomial = found.constant > 0 and all(
        power in (1, 2, 3, 4) for power in found.weights.values()
    )
    if polynomial and len(own) == 1:
        raised = (
            quoted(name) + f"^{power:g}" * (power > 1) for name, power in found.weights.items()
        )
        formula = f"{formula_without(case.model, own)} + I({' * '.join(raised)})"
        step = recheck(case, formula)
        suggestion = (
            "If a curve or an interaction is meant, the model is sound. Write it in the formula, "
            "so that the terms are known to be related:"
        )
    why = (
        f"The model can be fitted (the largest VIF is {number(vif, 2)}), but {found.subject} "
        f"cannot change with {listed(found.weights)} held fixed, so their coefficients cannot be "
        "read one by one."
    )
    curve = polynomial and len(found.weights) == 1
    return [
        Finding(
            "dependency",
            "note" if curve else case.severity(terms, "caution"),
            found.variables,
            f"{found} in every row{', to within rounding' * any(found.steps.values())}.",
            [why],
            suggestion,
            step,
            evidence={"equations": [str(found)], "vif": vif},
        )
    ]

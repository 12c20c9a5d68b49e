"""A formula among the predictors: broken by a few rows, or one that the rank does not reveal."""

from collections.abc import Sequence

import numpy as np

from unknot.diagnose.identities import Identity, broken_rows, few, search
from unknot.diagnose.inflation import inflation
from unknot.diagnose.samples import numeric_predictors, sample_of
from unknot.findings.case import Case
from unknot.findings.commands import command, formula_without
from unknot.models.rows import leaving_out
from unknot.output.finding import Finding
from unknot.output.words import counted, listed, number, plain
from unknot.sources.variables import Array


def identity(case: Case, earlier: Sequence[Finding]) -> list[Finding]:
    names = numeric_predictors(case.model)
    if len(names) < 2:
        return []
    known = [set(each.variables) for each in earlier if each.code == "dependency"]
    findings = []
    for found in search(names, sample_of(case.model, names), case.limits.identity_r2):
        if any(members.issuperset(found.variables) for members in known):
            continue
        count, rows = broken_rows(case.model, found)
        if count and few(count, case.model.n) and _stand_out(found, rows):
            findings.append(_broken(case, found, count, rows))
        elif not count and found.exact:
            findings += _unbroken(case, found)
        else:
            continue
        known.append(set(found.variables))
    return findings


def _stand_out(found: Identity, rows: Array) -> bool:
    """Where a formula is only approximate, a row must miss it by far more than the rest do."""
    misses = np.abs(rows[:, 2] - rows[:, 1]) / (np.abs(rows[:, 1]) if found.product else 1)
    return found.exact or bool(misses.min() > 2 * found.slack)


def _largest(vifs: Array, terms: list[int]) -> float:
    return float(np.fmax.reduce(vifs[terms]))


def _leave_one_out(case: Case, found: Identity) -> tuple[str, str]:
    for name in found.variables:
        terms = case.terms_with([name])
        if terms == case.droppable(terms):
            return f" Without {name}:", command(
                case.model, "check", formula_without(case.model, terms)
            )
    return "", command(case.model, "vif")


def _broken(case: Case, found: Identity, count: int, rows: Array) -> Finding:
    model, terms = case.model, case.terms_with(found.variables)
    numbers = rows[:, 0].astype(int).tolist()
    details = []
    for row, expected, subject, *others in rows[:3]:
        given = [
            f"{name} {plain(value)}" for name, value in zip(found.weights, others, strict=True)
        ]
        details.append(
            f"Row {row:,.0f} has {listed([*given, f'{found.subject} {plain(subject)}'])}, where "
            f"{plain(expected, 4 if found.product else 7)} is expected."
        )
    vif, clean = _largest(case.inflation.worst, terms), np.nan
    if count == len(rows) and (refitted := leaving_out(model, numbers)):
        clean = _largest(inflation(refitted.geometry).worst, terms)
    these, them = (
        ("That one row hides", "it") if count == 1 else (f"Those {count:,} rows hide", "them")
    )
    if clean >= case.limits.vif_change * vif:
        details.append(
            f"{these} the dependency: the largest VIF is {number(vif, 2)} with {them} and "
            f"{number(clean, 2)} without {them}."
        )
    without, step = _leave_one_out(case, found)
    size = len(found.variables)
    keep = (
        "either one"
        if size == 2
        else f"any {counted(size - 1, '', True)[:-2]} of the {counted(size, '', True)[:-2]}"
    )
    return Finding(
        "broken_identity",
        "serious",
        found.variables,
        f"{found}{'' if found.exact else ', nearly,'} in {model.n - count:,} of {model.n:,} rows.",
        details,
        f"Check {'row' if count == 1 else 'rows'} {listed(numbers)}, then keep {keep}.{without}",
        step,
        numbers,
        {
            "equation": str(found),
            "rows_broken": count,
            "expected": rows[:, 1],
            "observed": rows[:, 2],
            "vif": vif,
            "vif_without_rows": clean,
            "explains_overlap": True,
        },
    )


def _unbroken(case: Case, found: Identity) -> list[Finding]:
    """A product, or a sum that rounding keeps from being exact. Both leave the model estimable."""
    terms = case.terms_with(found.variables)
    vif = _largest(case.inflation.worst, terms)
    if not found.product and vif < case.limits.vif:
        return []  # The model takes other functions of them, which are not tied.
    without, step = _leave_one_out(case, found)
    if found.product:
        rounded = ", to within rounding" * any(found.steps.values())
        others = listed(found.weights)
        why = (
            f"The model can be fitted (the largest VIF is {number(vif, 2)}), but {found.subject} "
            f"cannot change with {others} held fixed, so their coefficients cannot be read one by one."
        )
        suggestion = (
            "If a curve or an interaction is meant, write it in the formula, which then knows the "
            f"terms to be related. Otherwise keep those that fit your question.{without}"
        )
        severity = "caution"
    else:
        rounded, severity = ", to within rounding", "serious"
        why = (
            f"Only the rounding tells them apart (the largest VIF is {number(vif, 2)}), so their "
            "separate estimates are noise."
        )
        suggestion = f"Leave out the one that matters least to your question.{without}"
    return [
        Finding(
            "dependency",
            case.severity(terms, severity),
            found.variables,
            f"{found} in every row{rounded}.",
            [why],
            suggestion,
            step,
            evidence={"equations": [str(found)], "vif": vif, "explains_overlap": True},
        )
    ]

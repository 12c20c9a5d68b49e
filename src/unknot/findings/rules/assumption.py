"""Curvature, poor calibration, unequal variance and overdispersion, where they are large."""

from collections.abc import Sequence

import numpy as np

from unknot.diagnostics.specification import Specification, misfit
from unknot.findings.actions import command, recheck
from unknot.findings.case import Case
from unknot.formula.syntax import Chain, Constant, Name, Unary, bare, call
from unknot.inference.distributions import chi_squared_tail
from unknot.models.rows import leaving_out, ranges
from unknot.output.finding import Finding
from unknot.output.words import factor, number, p_is, percent


def assumption(case: Case, earlier: Sequence[Finding]) -> list[Finding]:
    model = case.model
    if model.deviance < 1e-10 * model.null_deviance:
        return []
    # One wrong row can look like a curve, and it has its own finding.
    blamed = [row for each in earlier for row in each.rows]
    rest = leaving_out(model, blamed) if blamed else None
    measured = misfit(rest if rest and rest.converged and rest.df_residual > 2 else model)
    if model.family.name == "poisson":
        return _curvature(case, measured) + overdispersion(case, measured.dispersion)
    # A missed curve makes the variance look unequal too.
    return _curvature(case, measured) or _variance(case, measured)


def _curvature(case: Case, measured: Specification) -> list[Finding]:
    model, design, limits = case.model, case.design, case.limits
    least = limits.curvature / (2 if model.family.name == "logistic" else 1)  # Deviance falls less.
    bent = (measured.curvature >= least) & (
        measured.p_values < limits.alarm / len(measured.p_values)
    )
    if not bent.any():
        return []
    order = [at for at in np.argsort(-measured.curvature) if bent[at]]
    worst = next((at for at in order if at < len(measured.terms)), order[0])
    size, p_value = measured.curvature[worst], measured.p_values[worst]
    explains = f"would explain {percent(size)} of what is left ({p_is(p_value)})."
    terms = [measured.terms[worst]] if worst < len(measured.terms) else []
    if terms:
        part = design.formula.terms[terms[0]].parts[0]
        base = call("I", bare(part)) if isinstance(bare(part), Chain | Unary) else bare(part)
        square = call("I", Chain((base, Constant(2.0)), ("^",)))
        headline = f"The link between {case.names(terms)} and {case.outcome} is curved."
        details = [
            f"Its square {explains} A missed curve also distorts the terms it overlaps with."
        ]
        suggestion = "Allow a curve, with a square, a logarithm or a spline:"
        step = recheck(case, f"{design.formula.text} + {square}")
    else:
        headline = (
            "The fitted probabilities are poorly calibrated."
            if model.family.name == "logistic"
            else "The residuals curve with the fitted values."
        )
        details = [f"The square of the linear predictor {explains}"]
        suggestion = "An interaction may be missing, or a variable may need another scale."
        step = _logarithm(case)
        suggestion += " To try the logarithm:" if step else " To look at the residuals:"
        step = step or command(model, "residuals")
    evidence = {
        "kind": "curvature" if terms or not model.generalized else "calibration",
        "share": size,
        "p_value": p_value,
    }
    variables = design.variables_of(terms)
    return [
        Finding(
            "assumption",
            "caution",
            variables,
            headline,
            details,
            suggestion,
            step,
            evidence=evidence,
        )
    ]


def _variance(case: Case, measured: Specification) -> list[Finding]:
    ratio, limits = measured.variance_ratio, case.limits
    if case.model.generalized or not measured.variance_p_value < limits.alarm or not ratio > 0:
        return []
    if not max(ratio, 1 / ratio) >= limits.variance_ratio:
        return []
    times = factor(max(ratio, 1 / ratio) ** 0.5)
    more, less = ("high", "low") if ratio > 1 else ("low", "high")
    scale = "the outcome's logarithm" if ratio > 1 and _logarithm(case) else "another scale"
    return [
        Finding(
            "assumption",
            "caution",
            [],
            f"The residuals spread {times} more at {more} fitted values than at {less} ones.",
            [
                f"The variance is not equal ({p_is(measured.variance_p_value)}). That does not "
                "bias the estimates, but their errors and intervals may be off."
            ],
            f"Weights, or {scale}, can even it out. To keep the model, with errors that allow "
            "for unequal variance:",
            _robust_fit(case),
            evidence={
                "kind": "unequal_variance",
                "ratio": ratio,
                "p_value": measured.variance_p_value,
            },
        )
    ]


def overdispersion(case: Case, size: float) -> list[Finding]:
    df = case.model.df_residual
    p_value = chi_squared_tail(size * df, df)
    if not size >= case.limits.dispersion or p_value >= case.limits.alarm:
        return []
    return [
        Finding(
            "assumption",
            "serious" if size >= 4 else "caution",
            [],
            f"{case.outcome} varies {number(size, 2)} times as much as a Poisson count does.",
            [f"So intervals should be {factor(size**0.5)} wider, and p-values are too small."],
            "Widen the intervals by that factor (quasi-Poisson), or fit a negative binomial model. "
            "To keep the model, with robust errors that allow for it:",
            _robust_fit(case),
            evidence={"kind": "overdispersion", "dispersion": size, "p_value": p_value},
        )
    ]


def _robust_fit(case: Case) -> str:
    cluster = case.model.spec.cluster  # Clustered errors are robust to this already.
    return command(
        case.model, "fit", options={"cluster": cluster} if cluster else {"errors": "HC3"}
    )


def _logarithm(case: Case) -> str:
    """The check of the model for the outcome's logarithm, if it has one."""
    model, outcome = case.model, case.design.outcome
    assert outcome
    simple = isinstance(outcome.node, Name) and not (model.generalized or outcome.factor)
    if not (simple and ranges(model, [outcome.node])[0, 0] > 0):
        return ""
    right = case.design.formula.text.rpartition("~")[2]
    return recheck(case, f"log({outcome.node}) ~{right}")

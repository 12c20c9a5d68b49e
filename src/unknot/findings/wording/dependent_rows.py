"""Dependent rows: what shows it, and the errors that allow for it."""

from math import isnan

from unknot.findings.actions import action
from unknot.findings.case import Case
from unknot.findings.evidence import Evidence
from unknot.findings.rules.dependent_rows.costs import WIDER, Dependence
from unknot.findings.rules.dependent_rows.series import Autocorrelation, SharedTrend
from unknot.findings.rules.dependent_rows.spatial import SpatialCorrelation
from unknot.findings.rules.dependent_rows.units import (
    Duplicates,
    FewClusters,
    RepeatedUnits,
    SerialWithinUnits,
    UnnamedUnits,
)
from unknot.findings.wording.advice import Advice, finding
from unknot.findings.wording.dependence import (
    costliest,
    mostly_variance,
    price,
    reported,
    with_advised_errors,
    with_costs,
)
from unknot.findings.wording.series import word_autocorrelation, word_shared_trend
from unknot.findings.wording.spatial import word_spatial
from unknot.inference.description import unit_count
from unknot.inference.few_clusters import FEW_CLUSTERS
from unknot.models.model import Need
from unknot.output.finding import Finding
from unknot.output.words import (
    counted,
    listed,
    number,
    p_is,
    percent,
    share,
)

_MOST_LISTED = 20
_FEW_UNITS = 15
_STRONG = 0.2
"""An intraclass correlation."""


def word_dependent_rows(case: Case, found: Evidence) -> Finding:
    match found:
        case SpatialCorrelation():
            return word_spatial(case, found)
        case UnnamedUnits():
            return _unnamed_units(case, found)
        case RepeatedUnits(is_beyond_errors=True):
            return _few_outcomes(case, found)
        case RepeatedUnits():
            return _repeated_units(case, found)
        case SerialWithinUnits():
            return _serial_within(case, found)
        case SharedTrend():
            return word_shared_trend(case, found)
        case Autocorrelation():
            return word_autocorrelation(case, found)
        case Duplicates():
            return _duplicates(case, found)
    assert isinstance(found, FewClusters)
    return _few_clusters(case, found)


def _few_outcomes(case: Case, found: RepeatedUnits) -> Finding:
    name = listed(found.variables)
    headline = f"The outcome, {case.outcome}, is constant within each {name}."
    shown = (
        f"So the {case.model.n:,} rows hold only {found.units} independent outcomes, which are "
        "too few for clustered errors."
    )
    advice = Advice(
        f"To explain the outcome, use one row for each {name}. To classify rows, the fit may "
        f"serve, but test it on a {name} that it has not seen."
    )
    figures = {"kind": "constant_outcome", "units": found.units}
    return finding("dependent_rows", found, headline, [shown], advice, figures)


def _repeated_units(case: Case, found: RepeatedUnits) -> Finding:
    model, name = case.model, listed(found.variables)
    icc, p_value, _ = found.unit.agreement
    headline = (
        f"Rows with the same {name} {'are not' if found.unit.sure else 'may not be'} independent."
    )
    residuals = "martingale residuals" if model.censored else "residuals"
    if found.category:
        residuals = f"the residuals for {found.category}"
    shared = f"{residuals} have an intraclass correlation of {share(icc)} ({p_is(p_value)})"
    if found.unit.beyond_curve:
        shared += ", beyond any curve in a predictor"
    if found.one_outcome:
        shared = f"the outcome, {case.outcome}, is constant"
    elif found.recurrences:  # An event ends an interval, which makes a correlation misleading.
        shared = f"the event can recur, as it does in {found.recurrences:,} of them"
    elif found.unit.sure and p_value >= case.limits.alpha:
        shared = "the effects seem to differ from those in others"
    elif not found.unit.sure:
        shared = f"{case.names(sorted(case.exposure))} is fixed"
    shown = (
        f"The {found.advised.n:,} rows come from {found.units:,} values of {name}, within "
        f"which {shared}."
    )
    if found.variables[1:]:
        shown = shown.replace("values of", "combinations of", 1)
    if found.unit.may_be_crossed:
        outer, inner = found.variables
        headline = (
            f"If {inner} is nested in {outer}, its rows are not independent (pseudoreplication)."
        )
        shown += (
            f" If instead {inner} means the same in each {outer}, add it and their interaction."
        )
    if unnamed := model.n - found.advised.n:
        shown += f" That leaves out {counted(unnamed, 'row')} with no {name}, as clustering must."
    if model.clusters:
        shown += f" Clustering by {model.spec.clustered_by} does not allow for that."
    suggestion = f"Cluster the errors by {found.advised.spec.clustered_by}"
    if case.goal == "predict":
        suggestion += ", which also keeps each in one fold of cross-validation"
    advice = Advice(f"{suggestion}{_corrected(found)}.", with_advised_errors(case, found))
    narrows = found.costs[0].widening < 1
    if found.units < _FEW_UNITS and (narrows or not found.options["errors"]):
        safer = (
            f"With only {found.units} clusters such errors can be too small. Safer are a mixed "
            f"model (Unknot fits none) or, for effects that vary within {name}, fixed effects."
        )
        advice = Advice(safer) if narrows else Advice(safer, advice.action, "For clustered errors:")
    figures = {"kind": "repeated_units", "units": found.units, "icc": icc, "p_value": p_value}
    figures["rows_lost"] = unnamed
    details, others = [shown, price(case, found)], {}
    if icc >= _STRONG and found.costs[0].widening <= 1 / WIDER:
        details[-1] += (
            f" That is usual for a comparison within {name}, while comparisons between its values "
            "are less precise than they look."
        )
    if found.by_variance:
        details.append(mostly_variance(found.by_variance, "clusters"))
    if (within := found.within) and within.is_advised:
        suggestion = f"{costliest(case, found)} varies within {name}, so compare rows within each."
        step = with_advised_errors(case, found, within.formula)
        advice = Advice(suggestion, step, f"With fixed effects of {name}:")
    elif within:
        details.append(
            f"Clustering leaves the estimates as they are. To compare rows only within each "
            f"{name}, add fixed effects too: {within.formula}."
        )
        pooled = found.costs[0].after
        pairs = (pooled, within.estimates), (within.estimates, pooled)
        if not any(one["ci_low"] <= other["estimate"] <= one["ci_high"] for one, other in pairs):
            details[-1] += (
                f" That gives another answer, so lasting differences by {name} may confound this "
                "one."
            )
        elif within.estimates["p_value"] < case.limits.alpha <= pooled["p_value"]:
            details[-1] += f" Within each {name}, the effect is significant."
    if within:
        others["with fixed effects"] = within.estimates
        figures["with_fixed_effects"] = reported(case, within.estimates)
    return with_costs(case, found, headline, details, "clustered", advice, figures, others)


def _unnamed_units(case: Case, found: UnnamedUnits) -> Finding:
    (time,), (icc, p_value, _) = found.variables, found.agreement
    headline = "The rows look like a panel with no id, and are not independent."
    shown = (
        f"{time} runs through its values {found.units:,} times, as it would once for each unit. "
        f"Within those runs, residuals have an intraclass correlation of {share(icc)} "
        f"({p_is(p_value)}), so intervals can be too narrow."
    )
    advice = Advice("Add a column that numbers the units, and cluster the errors by it.")
    figures = {"kind": "unnamed_units", "units": found.units, "icc": icc, "p_value": p_value}
    return finding("dependent_rows", found, headline, [shown], advice, figures)


def _serial_within(case: Case, found: SerialWithinUnits) -> Finding:
    name, time, r, p_value = found.panel
    headline = f"Residuals are autocorrelated within {name}."
    shown = (
        f"From one {time} to the next the errors correlate at about {share(r)} ({p_is(p_value)}), "
        f"after correcting for the fixed effects of {name}, which do not remove it."
    )
    suggestion = f"Keep the fixed effects, and cluster the errors by {name}{_corrected(found)}."
    figures = {
        "kind": "serial_within_units",
        "time": time,
        "autocorrelation": r,
        "p_value": p_value,
    }
    advice = Advice(suggestion, with_advised_errors(case, found))
    details = [shown, price(case, found)]
    return with_costs(case, found, headline, details, "clustered", advice, figures)


def _duplicates(case: Case, found: Duplicates) -> Finding:
    copies = found.copies
    headline = (
        f"{counted(len(copies), 'row')} ({percent(len(copies) / case.model.n)}) repeat an "
        "earlier row in every column."
    )
    shown = "That is far more than would match by chance, and the model counts each as new."
    advice = Advice(
        "If they are copies, as a merge or a second import makes, remove them. If they are "
        "separate cases, keep them."
    )
    others = None
    if len(copies) <= _MOST_LISTED:
        others = f"!(row_number() %in% c({', '.join(map(str, copies))}))"
    if copies[-1] - copies[0] + 1 == len(copies):
        others = f"(row_number() < {copies[0]} | row_number() > {copies[-1]})"
    if others and case.model.has(Need.FORMULA):
        subset = f"({own}) & {others}" if (own := case.model.spec.subset) else others
        step = action(case.model, "fit", options={"subset": subset})
        advice = Advice(advice.suggestion, step, "To see the fit without them:")
    figures = {"kind": "duplicates", "copies": len(copies)}
    details = [shown, price(case, found, "Without them")]
    return with_costs(case, found, headline, details, "without the copies", advice, figures)


def _few_clusters(case: Case, found: FewClusters) -> Finding:
    model, label = case.model, costliest(case, found)
    clusters = f"{unit_count(model):,} clusters of {model.spec.clustered_by}"
    headline = f"With {clusters}, the clustered error for {label} is too small."
    shown = "Such errors need many clusters."
    if found.effective is not None:
        headline = f"The clustered error for {label} rests on too few clusters."
        shown = f"Its information is worth {number(found.effective, 2)} of the {clusters}."
    suggestion = "Use the correction for few clusters (CR2, with Satterthwaite's df)."
    figures = {"kind": "few_clusters", "effective_clusters": found.effective}
    advice = Advice(suggestion, with_advised_errors(case, found))
    details = [shown, price(case, found, "With a correction")]
    if isnan(found.costs[0].widening):
        details = [price(case, found)]
        advice = Advice(
            "Its effect cannot be told from that of the cluster. Report the estimate with no "
            "interval or test, or gather more clusters."
        )
    return with_costs(case, found, headline, details, "corrected", advice, figures)


def _corrected(found: Dependence) -> str:
    if not found.options["errors"]:
        return ""
    if unit_count(found.advised) < FEW_CLUSTERS:
        return ", with the correction for few clusters (CR2, set as HC2)"
    return ", with the CR2 correction (set as HC2), as a few clusters carry most of the information"

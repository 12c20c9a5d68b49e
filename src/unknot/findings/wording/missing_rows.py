"""Rows lost to missing values."""

from collections import Counter
from dataclasses import replace

from unknot.design.screening import missing_as_level
from unknot.diagnostics.gaps import LateStart, Skipped
from unknot.findings.actions import action, question, recheck_without
from unknot.findings.case import Case
from unknot.findings.rules.missing_rows import (
    ByOutcome,
    ImputedBlindly,
    MissingRows,
    MoreRows,
    RowsOfAnotherKind,
)
from unknot.findings.wording.advice import Advice, finding
from unknot.imputation.completion import why_not_imputed
from unknot.models.model import Need
from unknot.output.finding import Finding
from unknot.output.words import counted, effects, listed, p_is, percent, plain

_IMPUTATIONS = 20


def word_missing_rows(
    case: Case, found: MissingRows | RowsOfAnotherKind | ImputedBlindly
) -> Finding:
    if isinstance(found, ImputedBlindly):
        return _imputed_blindly(found)
    if isinstance(found, RowsOfAnotherKind):
        return _of_another_kind(found)
    lost, eligible, model = found.lost, found.eligible, case.model
    headline = (
        f"{lost:,} of {eligible:,} rows ({percent(lost / eligible)}) are lost to missing values."
    )
    causes = listed((f"{name} ({found.by_variable[name]:,})" for name in found.variables), most=6)
    details = [f"The main gaps are in {causes}."]
    if len(found.by_variable) == 1:
        details = [f"They all lack {found.variables[0]}."]
    if found.by_outcome and not found.skipped:
        details.append(_by_outcome(case, found.by_outcome))
    if found.by_exposure:
        name, levels, shares = found.by_exposure
        details.append(
            f"The outcome is missing in {percent(shares[0])} of the rows where {name} is "
            f"{levels[0]}, against {percent(shares[1])} where it is {levels[1]}, so the groups "
            "that are left may not be comparable."
        )
    if model.has(Need.ESTIMATES) and case.goal != "predict":
        details.append(
            "Leaving them out can bias the estimates if, among rows with the same predictors, "
            "being missing depends on the outcome."
        )
    if more := found.more_rows:
        details.append(_compared(case, more))
    figures = {"lost": lost, "by_variable": found.by_variable, "recoverable": found.recoverable}
    return finding("missing_rows", found, headline, details, _advice(case, found), figures)


def _imputed_blindly(found: ImputedBlindly) -> Finding:
    name = found.skipped.name
    headline = f"{name} is imputed for a group in which it is hardly ever known."
    shown = f"{_where_skipped(found.skipped)}, so the imputed values come from other kinds of row."
    advice = Advice(
        f"If {name} does not apply there, fill in its true value, such as 0, before imputing."
    )
    figures = {"kind": "imputed_without_support", "marked_by": found.skipped.other}
    return finding("missing_rows", found, headline, [shown], advice, figures)


def _where_skipped(skipped: Skipped) -> str:
    every = "every" if skipped.always else "nearly every"
    return f"{skipped.name} is missing in {every} row where {skipped.other} is {skipped.value}"


def _of_another_kind(found: RowsOfAnotherKind) -> Finding:
    name, other = found.variables[0], found.division.other
    where = f"{other} is not"
    if isinstance(found.division, LateStart):
        where = f"{other} is {plain(found.division.start)} or more"
    headline = f"{name} is recorded only where {where}."
    shown = (
        f"That accounts for nearly all of the {found.lost:,} rows left out "
        f"({percent(found.lost / found.eligible)}), so they seem to be missing by design."
    )
    advice = Advice("If so, nothing is to be imputed. Say which rows the model describes.")
    figures = {"lost": found.lost, "by_variable": found.by_variable, "recoverable": 0}
    return finding("missing_rows", found, headline, [shown], advice, figures | {"marked_by": other})


def _by_outcome(case: Case, found: ByOutcome) -> str:
    if case.design.outcome and case.design.outcome.factor:
        said = f"{percent(found.lost)} have the event, against {percent(found.kept)}"
    else:
        lost, kept = effects([*found])
        said = f"the mean of {case.outcome} is {lost}, against {kept}"
    return f"The rows that lack a predictor differ: {said} in the rest."


def _compared(case: Case, more: MoreRows) -> str:
    fits = more.complete, more.larger
    few, many = effects([case.effect(each["estimate"]) for each in fits])
    few_p, many_p = (p_is(each["p_value"]) for each in fits)
    said = (
        f"Without {case.names(more.terms)}, the {case.effect_name} for {more.label} is {few} "
        f"({few_p}) in these {case.model.n:,} rows, and {many} ({many_p}) in the {more.rows:,} "
        "that can then be used."
    )
    return said + (" So the conclusion rests on the rows lost." if more.changes_conclusion else "")


def _advice(case: Case, found: MissingRows) -> Advice:
    model = case.model
    # A level for missing values brings back only the rows that lack nothing else.
    as_level = missing_as_level(model.source, Counter(found.lacking_only))
    if skipped := found.skipped:
        said = (
            f"{_where_skipped(skipped)}, so it may not apply there, and no row shows what to "
            "impute. The model describes only the other rows."
        )
    elif found.late:
        name, (other, start) = found.late
        said = (
            f"{name} is hardly recorded until {other} is {plain(start)}, so imputing it would be "
            "extrapolation. Say that the results hold from there on."
        )
    elif found.lost_level:
        name = found.lost_level
        said = (
            f"{name} is missing in just as many rows as each of its levels has, so the gaps look "
            "like a level that was read as missing. If so, do not impute it."
        )
    elif found.imputation_helps:
        some = "all" if found.recoverable == found.lost else f"{found.recoverable:,}"
        said = (
            f"Multiple imputation would bring back {some} of them, and is valid if "
            "values are missing at random."
        )
        if reason := model.why_not(Need.FORMULA):
            refusal = f"Multiple imputation is not possible, as {reason}."
        else:
            spec = replace(model.spec, impute=_IMPUTATIONS, firth=False, profile=False)
            formula, columns = case.design.formula, len(case.design.columns)
            refusal = why_not_imputed(spec, model.source, formula, columns)
        if not refusal:
            options: dict[str, object] = {"impute": _IMPUTATIONS, "firth": None, "profile": None}
            if case.overdispersed:
                options["family"] = case.judged.family.name
            if model.has(Need.OUTCOME):
                call = action(model, "fit", options=options)
                return Advice(said + as_level, call, "To see it beside the complete cases:")
            call = action(model, "check", options=options | question(case, case.design.formula))
            return Advice(said + as_level, call, "To impute:")
        said = refusal
    elif found.sparse:
        said = f"Too little of {listed(found.sparse, most=6)} is left to impute the rest from."
    else:
        said = "Imputing predictors would bring back none of them."
        if found.recoverable:
            said = f"Imputing predictors would bring back only {counted(found.recoverable, 'row')}."
        said += " Report how the rows left out differ from the others."
    if not found.lacking_only:
        return Advice(said)
    main, count = next(iter(found.lacking_only.items()))
    terms = case.design.terms_with([main])
    without = recheck_without(case, terms) if case.can_drop(terms) else None
    return Advice(
        said + as_level, without, f"To see what changes with {count:,} more rows, without {main}:"
    )

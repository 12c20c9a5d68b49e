"""Delayed entry, a reversed status, and a covariate that is not known at the start."""

from dataclasses import replace

from unknot.findings.actions import recheck_without
from unknot.findings.case import Case
from unknot.findings.forms import Form
from unknot.findings.rules.follow_up import (
    DelayedEntry,
    GrowingCovariate,
    LaterCovariate,
    ReversedStatus,
)
from unknot.findings.wording.advice import Advice, finding
from unknot.findings.wording.refits import change_in_words, refit_figures, try_form
from unknot.output.finding import Finding
from unknot.output.words import counted, percent, plain


def word_follow_up(
    case: Case, found: DelayedEntry | LaterCovariate | GrowingCovariate | ReversedStatus
) -> Finding:
    if isinstance(found, ReversedStatus):
        return _reversed_status(case, found)
    if isinstance(found, GrowingCovariate):
        return _growing_covariate(found)
    if isinstance(found, DelayedEntry):
        return _delayed_entry(case, found)
    return _later_covariate(case, found)


def _reversed_status(case: Case, found: ReversedStatus) -> Finding:
    assert found.refit
    (name,), formula = found.variables, found.refit.design.formula.text
    headline = f"The event and censoring may be swapped in {name}."
    details = ["By its name it marks the rows with no event, but Surv takes it as the event."]
    if found.shift:
        details.append(f"With {found.event} as the event, {change_in_words(case, found.shift)}.")
    figures = {"kind": "reversed_status", "family": found.refit.family.name, "formula": formula}
    step = try_form(case, Form("status", found.refit))
    advice = Advice(f"Check how {name} is coded.", step, "If its name is right:")
    figures |= refit_figures(case, found.shift)
    return finding("outcome_type", found, headline, details, advice, figures)


def _growing_covariate(found: GrowingCovariate) -> Finding:
    (name,) = found.variables
    headline = f"{name} may be measured during follow-up (immortal time bias)."
    shown = (
        f"It is above {plain(found.above)} in none of the {found.early:,} rows with {found.time} "
        f"under {plain(found.until)}, censored or not, but in {percent(found.share)} of the rest. "
        "If a row needs time to reach such a value, the value will look protective, and that "
        "alone can make its effect seem curved or the hazards non-proportional."
    )
    advice = Advice(
        f"If {name} is not known at the start, split the rows where it changes and write the "
        "outcome as Surv(start, stop, event), or use its value at a landmark time."
    )
    figures = {"kind": "time_varying_covariate", "time": found.time}
    return finding("outcome_type", found, headline, [shown], advice, figures)


def _delayed_entry(case: Case, found: DelayedEntry) -> Finding:
    assert found.refit
    (name,), formula = found.variables, found.refit.design.formula.text
    headline = f"Rows seem to enter late, at {name}, but the model has them at risk from 0."
    details = [
        f"{name} is above 0 in {percent(found.share)} of the rows, and comes before the end of "
        "follow-up. A row had to survive until then to be seen at all (left truncation).",
        f"With it as the start, {change_in_words(case, found.shift)}.",
    ]
    figures = {
        "kind": "delayed_entry",
        "family": found.refit.family.name,
        "formula": formula,
        **refit_figures(case, found.shift),
    }
    if lost := case.model.n - found.refit.n:
        figures["rows_lost"] = lost
        details.append(f"That leaves out {counted(lost, 'row')} with no known time at risk.")
    suggestion = f"If {name} is when each row came under observation, make it the start."
    advice = Advice(
        suggestion, try_form(case, Form("delayed entry", found.refit)), "To check that model:"
    )
    return finding("outcome_type", found, headline, details, advice, figures)


def _later_covariate(case: Case, found: LaterCovariate) -> Finding:
    (name,) = found.variables
    headline = f"{name} seems to be measured during follow-up."
    details = [
        f"It never exceeds {found.time}, and equals it in {percent(found.share)} of the rows. A "
        "large value then says that a row has already survived that long, which distorts every "
        "hazard ratio."
    ]
    figures = {"kind": "later_covariate", "time": found.time, "share": found.share}
    suggestion = (
        f"If {name} is not known at the start, leave it out, or split the rows at it and write the "
        "outcome as Surv(start, stop, event)."
    )
    if not found.refit:
        return finding("outcome_type", found, headline, details, Advice(suggestion), figures)
    step = recheck_without(case, case.design.terms_with([name]))
    advice = Advice(suggestion, step, f"Without {name}:")
    worded = finding("outcome_type", found, headline, details, advice, figures)
    return replace(worded, recommended=found.refit.design.formula.text)

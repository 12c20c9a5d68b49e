"""Another form of the model: what it changes, and the command that checks it."""

from typing import Any

from unknot.findings.actions import action, question
from unknot.findings.case import Case
from unknot.findings.forms import Form
from unknot.findings.shifts import Shift
from unknot.findings.thresholds import CLEAR_DISPERSION
from unknot.output.action import Action
from unknot.output.words import effects, listed, number, p_is


def refit_figures(case: Case, shift: Shift | None) -> dict[str, Any]:
    if not shift:
        return {}
    before, after = (case.effect(each["estimate"]) for each in (shift.before, shift.after))
    return {"exposure": shift.contrast.label, "estimate": before, "estimate_refit": after}


def try_form(case: Case, form: Form) -> Action | None:
    """The question names its variables, since their terms may have changed."""
    design = form.model.design
    named = {"exposure": case.exposure, "keep": case.keep}
    asked = question(case, design.formula)
    for key, terms in named.items():
        if not {case.design.names[at] for at in terms} <= {*design.names}:
            asked[key] = case.design.variables_of(sorted(terms))
    asked["subset"] = form.model.spec.subset
    if case.overdispersed and form.model.pearson_dispersion >= CLEAR_DISPERSION:
        asked |= {"family": case.judged.family.name, "firth": None}
    return action(case.model, "check", design.formula.text, asked)


def with_logs(case: Case, form: Form) -> str:
    old, new = case.design.formula, form.model.design.formula
    logs = [form.model.design.label(part) for part in new.parts if part not in old.parts]
    if new.outcome != old.outcome:
        logs.insert(0, f"log({case.outcome})")
    return f"With {listed(logs, most=4)}"


def on_predictions(case: Case, form: Form) -> str:
    if not (form.logs_outcome and case.goal == "predict"):
        return ""
    return (
        f" That suits predictions whose relative error matters. For {case.outcome} in its own "
        "units they run low unless corrected, and need not be better."
    )


def shift_in_words(case: Case, form: Form | None, shift: Shift | None) -> str | None:
    if not shift:
        return None
    if not (form and form.is_rescaling):
        return f"With a {form.kind if form else 'square'}, {change_in_words(case, shift)}."
    if not shift.changes_conclusion and case.design.df[shift.contrast.term] > 1:
        return None
    old_p, new_p = (p_is(each["p_value"]) for each in (shift.before, shift.after))
    now = f", against {old_p} in your model" if shift.changes_conclusion else ""
    return (
        f"{with_logs(case, form)}, the {case.effect_name} for {shift.contrast.label} is "
        f"{number(case.effect(shift.after['estimate']))} ({new_p}{now})."
    )


def change_in_words(case: Case, shift: Shift) -> str:
    fits = shift.before, shift.after
    before, after = effects([case.effect(each["estimate"]) for each in fits])
    old_p, new_p = (p_is(each["p_value"]) for each in fits)
    what = f"the {case.effect_name} for {shift.contrast.label}"
    if before == after:
        return f"{what} stays at {after} ({new_p})"
    return f"{what} goes from {before} ({old_p}) to {after} ({new_p})"

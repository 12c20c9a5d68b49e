"""A suggested next step as a change to the model, and that change as the words on a button."""

from collections.abc import Mapping
from typing import Any, cast

from unknot.analyses.shared.naming import several
from unknot.app.analysis import MODEL_KEYWORDS, ModelChoices
from unknot.app.editing import FORMS, Draft
from unknot.app.tools import TOOLS, title_of
from unknot.data.source import Source
from unknot.models.families import family_named
from unknot.models.options import ModelOptions
from unknot.models.spec import Spec
from unknot.output.action import Action
from unknot.output.words import capital, listed

_DIAGNOSED = ("check", "fit", "vif")
"""Steps whose point is their model, which the diagnosis then shows."""
_LONGEST_LABEL = 80
COMPARISONS = {"==": "is", "!=": "is not", ">=": "≥", ">": ">", "<=": "≤", "<": "<"}


def advised(model: ModelChoices, action: Action) -> ModelChoices:
    """The user's own question stays, but for a baseline, which goes with the outcome."""
    options = {
        key: each for key, each in action.options.items() if key in ModelOptions.__annotations__
    }
    if cluster := options.get("cluster"):
        options["cluster"] = several(cluster)
    if action.analysis == "check":
        options["baseline"] = action.options.get("baseline")
    return ModelChoices(action.formula or model.formula, model.question).with_keywords(options)


def own_settings(action: Action) -> dict[str, Any]:
    return {key: value for key, value in action.options.items() if key not in MODEL_KEYWORDS}


def step_label(model: ModelChoices, action: Action, source: Source) -> tuple[str, bool]:
    """What its button says, and whether it opens another analysis."""
    new = advised(model, action)
    spec = Spec().updated(cast(ModelOptions, model.options)).bound(source)
    old = Draft(spec.formula(model.formula or "~ 1", source), source)
    changes = [
        *_formula_changes(old, Draft.of(new.formula, source)),
        *_option_changes(model.options, new.options),
    ]
    if action.analysis in TOOLS and not (changes and action.analysis in _DIAGNOSED):
        return f"Open “{TOOLS[action.analysis].title}”", True
    label = capital(", ".join(changes))
    return label if 0 < len(label) <= _LONGEST_LABEL else "Apply this advice", False


def in_words(condition: str) -> str:
    for sign, word in (COMPARISONS | {"&": "and", "|": "or"}).items():
        condition = condition.replace(f" {sign} ", f" {word} ")
    return condition


def _formula_changes(old: Draft, new: Draft) -> list[str]:
    changes = []
    for name in (each for each in new.predictors if old.parts_of(each)):
        if new.parts_of(name) != old.parts_of(name) and (form := new.form_of(name)):
            changes.append(f"change {name} to “{FORMS[form].title}”")
            old = old.with_form(name, form)
    before, after = _term_names(old), _term_names(new)
    added = listed(name for key, name in after.items() if key not in before)
    dropped = listed(name for key, name in before.items() if key not in after)
    if old.formula.outcome != new.formula.outcome:
        changes.append(f"use {new.formula.outcome} as the outcome")
    if added and dropped:
        changes.append(f"replace {dropped} with {added}")
    elif added or dropped:
        changes.append(f"add {added}" if added else f"drop {dropped}")
    if absorbed := [term.name for term in new.formula.absorbed if term not in old.formula.absorbed]:
        changes.append(f"absorb {listed(absorbed)}")
    return changes


def _term_names(draft: Draft) -> dict[object, str]:
    formula = draft.formula
    names: dict[object, str] = {frozenset(term.parts): term.name for term in formula.terms}
    return names | {each: str(each) for each in (*formula.strata, *formula.offsets)}


def _option_changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    def change(key: str, value: Any) -> str:
        if key == "family":
            return f"use the {family_named(value).title} model"
        if key == "subset":
            return f"use only rows where {in_words(value)}"
        if value is True:
            return f"turn on “{title_of(key)}”"
        return f"set {title_of(key).lower()} to {listed(several(value))}"

    return [change(key, value) for key, value in new.items() if old.get(key) != value]

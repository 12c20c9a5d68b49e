"""An outcome that is built from a predictor, as a change is from its baseline."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from unknot.collinearity.identities.identity import Identity
from unknot.collinearity.identities.oldham import oldham
from unknot.collinearity.identities.outcome_formula import origins
from unknot.collinearity.identities.search import fineness
from unknot.data.variables import Array
from unknot.errors import InputError
from unknot.findings.actions import command, formula_without, recheck
from unknot.findings.case import Case
from unknot.findings.rules.perfect_fit import about_copy
from unknot.formula.syntax import Chain, Name, Node, bare, call, names_in
from unknot.models.samples import numeric_predictors
from unknot.output.finding import Finding
from unknot.output.words import listed, p_is, share

_CHANGE = re.compile(r"change|chg|diff|delta|gain|loss|reduc|improve|increase|decline|drop", re.I)
_RATIO = re.compile(r"ratio|percent|pct|index|rate|per_|%|bmi|whr", re.I)


@dataclass(frozen=True)
class _Coupling:
    equation: str
    shared: Mapping[str, float]
    """The predictors in the outcome, with their weights or powers."""
    kind: str
    """`change`, `ratio`, `part` (of a total) or `whole` (nothing but predictors)."""
    follow_up: Node | None = None
    shift: float = 0.0
    sure: bool = True
    """False where the data fit just as well if another column was computed from the outcome."""


def coupling(case: Case) -> list[Finding]:
    found = _declared(case) or _written(case) or _searched(case)
    return [_finding(case, found)] if found else []


def _declared(case: Case) -> _Coupling | None:
    outcome = case.design.outcome
    if case.baseline is None:
        return None
    if outcome is None or outcome.factor or case.baseline not in numeric_predictors(case.model):
        raise InputError(
            "baseline needs a numeric predictor, and an outcome that is a change from it."
        )
    follow_up = call("I", Chain((bare(outcome.node), Name(case.baseline)), ("+",)))
    equation = f"{case.outcome} = follow-up - {case.baseline}, as declared"
    return _Coupling(equation, {case.baseline: -1}, "change", follow_up)


def _written(case: Case) -> _Coupling | None:
    """An outcome such as I(after - before), with `before` among the predictors."""
    assert case.design.outcome
    node = bare(case.design.outcome.node)
    shared = [name for name in names_in(node) if name in numeric_predictors(case.model)]
    if not shared:
        return None
    equation = str(node)
    match node:
        case Chain((Name() as later, Name(name)), ("-" | "/" as operator,)) if shared == [name]:
            return _Coupling(equation, {name: -1}, "change" if operator == "-" else "ratio", later)
        case Chain((Name(name), Name() as later), ("-",)) if shared == [name]:
            return _Coupling(equation, {name: 1}, "change", later)
    others = [name for name in names_in(node) if name not in shared]
    follow_up = Name(others[0]) if len(others) == 1 else None
    return _Coupling(equation, dict.fromkeys(shared, 1), "part" if others else "whole", follow_up)


def _searched(case: Case) -> _Coupling | None:
    outcome = case.design.outcome
    assert outcome
    if outcome.factor or len(names := names_in(outcome.node)) != 1:
        return None
    inside = set(numeric_predictors(case.model))
    for found, values in origins(case.model, names[0], case.limits.identity_r2):
        shared = {name: weight for name, weight in found.weights.items() if name in inside}
        others = [name for name in found.weights if name not in inside]
        kind, sure = _direction(found, shared, others, values) if others else ("whole", True)
        if kind:
            follow_up = Name(others[0]) if len(others) == 1 and kind != "part" else None
            return _Coupling(str(found), shared, kind, follow_up, found.shift, sure)
    return None


def _direction(
    found: Identity, shared: Mapping[str, float], others: list[str], values: Mapping[str, Array]
) -> tuple[str, bool]:
    """Which column was computed from which, since the equation reads both ways.

    With follow-up as the outcome and change in the file, the model is already the right one.
    """
    outcome, other = values[found.subject], values[others[0]] * abs(found.weights[others[0]])
    signs = {np.sign(weight) for weight in found.weights.values()}
    pattern = _RATIO if found.product and not found.shift else _CHANGE
    named = bool(pattern.search(found.subject))
    if not named and any(map(pattern.search, others)):
        return "", False
    if found.product:
        finest = fineness(outcome) <= min(fineness(values[name]) for name in found.weights)
        whole_powers = all(power % 1 == 0 for power in found.weights.values())
        derived = named or bool(found.shift) or (finest and whole_powers and len(signs) > 1)
        return "ratio" * bool(derived), True
    if len(signs) == 1:  # A total, unless its other part takes both signs as a change does.
        is_change = any(values[name].min() < 0 for name in others)
        return "part" * (not is_change), False
    if len(others) > 1 or len({np.sign(weight) for weight in shared.values()}) > 1:
        return "", False
    smaller = np.mean(outcome**2) < np.mean(other**2)
    if found.weights[others[0]] < 0:
        return "change" * bool(named or smaller), True
    # Part = total - part has the same form, but a part is never negative, and is not small.
    return "change", bool(named or outcome.min() < 0 or outcome.mean() < abs(other.mean()) / 4)


def _finding(case: Case, found: _Coupling) -> Finding:
    assert case.design.outcome
    shared, terms = listed(found.shared), case.terms_with(found.shared)
    evidence: dict[str, object] = {"equation": found.equation, "kind": found.kind}
    details = ["The fit recovers that formula, and says nothing about the world."]
    advice = _better_model(case, found, terms)
    if found.kind == "whole" and len(found.shared) == len(terms) == 1:
        cause, suggestion, step = about_copy(case, terms[0])
        details, advice = [cause, *details], (suggestion, step)
    if found.kind != "whole":
        details = [
            f"With {shared} on both sides of the model, a link to {case.outcome} would appear even "
            "if there were no effect: measurement error alone makes one."
        ]
    if not found.sure:
        details.append(f"That holds if {case.outcome} was computed this way, and not measured.")
    if found.kind in ("change", "ratio") and (tests := _oldham(case, found)):
        evidence |= tests
        naive, fair = (
            f"r = {share(each['r'])} ({p_is(each['p_value'])})" for each in tests.values()
        )
        details.append(
            f"Change correlates with baseline at {naive}. Oldham's test, against the mean of the "
            f"two visits, gives {fair}. It asks whether the spread changed between visits, so it "
            "assumes equal error at both, and rows not chosen for a high or low baseline."
        )
    severity = "serious" if found.sure else "caution" if found.kind == "part" else "note"
    return Finding(
        "coupling",
        case.severity(terms, severity) if found.kind != "whole" else "serious",
        [*dict.fromkeys([*names_in(case.design.outcome.node), *found.shared])],
        f"The outcome is built from {'a predictor' if len(terms) == 1 else 'predictors'}: "
        f"{found.equation}.",
        details,
        *advice,
        evidence=evidence,
    )


def _better_model(case: Case, found: _Coupling, terms: list[int]) -> tuple[str, str]:
    model, design, shared = case.model, case.design, listed(found.shared)
    warning = f"Do not read an effect of {shared} from this model."
    if found.follow_up is not None:
        parts = {design.formula.terms[term].parts for term in terms}
        linear = all((Name(name),) in parts and w == -1 for name, w in found.shared.items())
        same = "; the other effects stay the same" * (found.kind == "change" and linear)
        return (
            f"{warning} Model the follow-up itself, with {shared} as a covariate{same}:",
            recheck(case, str(replace(design.formula, outcome=found.follow_up))),
        )
    if terms == case.droppable(terms) and len(terms) < len(design.spans):
        return (
            f"{warning} Model the outcome's parts instead, or leave {shared} out:",
            recheck(case, formula_without(model, terms)),
        )
    return f"{warning} Model the outcome's parts instead. To see the fit:", command(model, "fit")


def _oldham(case: Case, found: _Coupling) -> dict[str, dict[str, float]] | None:
    """A ratio is a change in logarithms, so the same test serves."""
    assert case.design.outcome
    node = case.design.outcome.node
    node = Name(names[0]) if len(names := names_in(node)) == 1 else node
    weights, shift, is_ratio = (
        np.array([*found.shared.values()]),
        found.shift,
        found.kind == "ratio",
    )
    if is_ratio and (weights.tolist() != [-1] or found.follow_up is None):
        return None

    def visits(values: Array) -> tuple[Array, Array]:
        change, shared = values[:, 0], values[:, 1:]
        if is_ratio:
            change, shared = np.log(np.abs(change + shift)), np.log(shared)
        return shared @ np.abs(weights), change * -np.sign(weights[0])

    return oldham(case.model, [node, *map(Name, found.shared)], visits)

"""An outcome that is built from a predictor, as a change is from its baseline.

The search also reads columns outside the model. An equation such as `change = after - before` reads
both ways, so which column was computed is judged from signs, sizes, digits and names. Where that is
unsure, the finding is a note, and `baseline` settles it.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from unknot.collinearity.identities.identity import Identity
from unknot.collinearity.identities.leakage import leaks
from unknot.collinearity.identities.oldham import Oldham, oldham
from unknot.collinearity.identities.outcome_formula import origins, unused_variables
from unknot.collinearity.identities.search import fineness
from unknot.collinearity.levels import is_binary
from unknot.collinearity.numeric_terms import numeric_terms
from unknot.data.variables import Array
from unknot.design.outcome import Outcome, OutcomeKind
from unknot.diagnostics.outcome_counts import ranges_by_category
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.derivations import ALLOWED_FOR, NEARLY_PERFECT, Derivation, as_written
from unknot.findings.evidence import (
    NO_CLAIM,
    Earlier,
    Evidence,
    NotChecked,
    Remark,
    Sign,
)
from unknot.formula.syntax import Chain, Name, bare, call, names_in
from unknot.models.model import Need
from unknot.models.samples import MOST_VARIABLES, numeric_predictors, sample_of
from unknot.models.submodels import submodel
from unknot.output.words import percent

_CHANGE = re.compile(r"change|chg|diff|delta|gain|loss|reduc|improve|increase|decline|drop", re.I)
_RATIO = re.compile(r"ratio|percent|pct|index|rate|per_|%|bmi|whr", re.I)
_TOTAL = re.compile(r"total|(^|[\W_])(tot|sum)($|[\W_])", re.I)
_FEWEST_ON_A_SIDE = 10
_OFTEN, _BEYOND_CHANCE = 0.15, 5
"""A share of the rows, and how many times that of chance it is."""


@dataclass(frozen=True)
class Coupling(Evidence):
    derivation: Derivation
    terms: list[int]
    tests: Oldham | None


@dataclass(frozen=True)
class Leakage(Evidence):
    term: int
    kind: str


def find(case: Case, earlier: Earlier) -> list[Coupling | Leakage | Remark]:
    outcome = case.design.outcome
    assert outcome
    if not _is_one_value(outcome) and case.baseline is None:
        return [*_own_parts(case, outcome)] or [NO_CLAIM]
    found = _declared(case, outcome) or as_written(case, outcome) or _searched(case, outcome)
    if found is ALLOWED_FOR:
        return [NO_CLAIM]
    if not found:
        return [*_unsearched(case, outcome), *(_leakage(case, outcome) or _repeats(case, outcome))]
    terms = case.design.terms_with(found.shared)
    circular = found.kind == "whole"
    repeated = found.sure and found.kind in ("change", "ratio") and _is_repeated(case, found)
    severity = "serious" if found.sure else "note"
    if found.sure and found.kind in ("ratio", "part") and not repeated:
        severity = "caution"  # A rate may well depend on its denominator, and a total on a part.
    if found.kind in ("denominator", "comparison"):
        severity = "note"
    return [
        Coupling(
            found,
            terms,
            _oldham(case, outcome, found) if repeated else None,
            severity=severity if circular else case.severity(terms, severity),
            variables=[*dict.fromkeys([*names_in(outcome.node), *found.shared])],
            circular=circular,
        )
    ]


def _is_one_value(outcome: Outcome) -> bool:
    """Only that can have been computed by a formula."""
    return outcome.kind is OutcomeKind.NUMBER and not outcome.trials


def _repeats(case: Case, outcome: Outcome) -> list[Sign]:
    """As when the baseline visit is among the rows, and the baseline is a covariate too."""
    if not (isinstance(outcome.node, Name) and case.model.family.normal) or outcome.factor:
        return []
    names = numeric_predictors(case.model)[:MOST_VARIABLES]
    own, *others = sample_of(case.model, [outcome.node.name, *names]).T
    for name, values in zip(names, others, strict=True):
        same = own == values
        # Shifted by half the rows, the two show how often their values agree by chance.
        chance = np.mean(np.roll(own, len(own) // 2) == values)
        if same.mean() >= max(_OFTEN, _BEYOND_CHANCE * chance) and len(np.unique(own[same])) > 10:
            seen = f"in about {percent(same.mean())} of the rows, which may be baseline visits"
            return [Sign(f"an outcome that equals {name}", seen)]
    return []


def _unsearched(case: Case, outcome: Outcome) -> list[Remark]:
    model = case.model
    if not outcome.factor and (count := len(unused_variables(model)[1])):
        subject = f"coupling through the last {count:,} columns"
        return [NotChecked(subject, "as the data are both long and wide")]
    is_tight = model.family.normal and model.deviance_explained > NEARLY_PERFECT
    return [NO_CLAIM] if is_tight else []


def _leakage(case: Case, outcome: Outcome) -> list[Leakage]:
    """A plain copy makes the fit perfect, and one of a yes or no makes separation."""
    model = case.model
    if outcome.factor and model.family.working_likelihood:
        return _set_aside(case, _cut_from(case))
    if outcome.factor or model.separation or model.fits_perfectly():
        return []
    found = [
        Leakage(term, kind, severity="serious", variables=case.design.variables_of([term]))
        for term, kind in leaks(model)
    ]
    return _set_aside(case, found)


def _cut_from(case: Case) -> list[Leakage]:
    """Under a log link, a number that divides the events from the rest has a finite estimate."""
    model, design = case.model, case.design
    numeric = numeric_terms(model, [at for at, df in enumerate(design.df) if df == 1])
    terms = [at for at in numeric if not is_binary(model.base, at)]
    if not terms or min(model.events, model.n - model.events) < _FEWEST_ON_A_SIDE:
        return []
    root, columns = model.base.root[1:], design.firsts[terms]
    with np.errstate(all="ignore"):
        strength = np.abs(root[:, -1] @ root[:, columns]) / model.base.deviations[columns]
    term = terms[int(np.nan_to_num(strength).argmax())]
    low, high = ranges_by_category(model, numeric[term]).T
    if low.max() <= high.min():
        return []
    return [Leakage(term, "cut", severity="serious", variables=design.variables_of([term]))]


def _own_parts(case: Case, outcome: Outcome) -> list[Leakage]:
    """Predictors made of nothing but the outcome's variables.

    A time of entry is known beforehand, and so is a number of trials.
    """
    if case.model.separation:  # That finding has named them.
        return []
    own = {*names_in(outcome.node)}
    if outcome.trials:
        own = {each.name for each in outcome.trials if isinstance(each, Name)}
    if outcome.survival and (start := outcome.survival.parts.start):
        own -= {*names_in(start)}
    design = case.design
    found = [
        Leakage(term, "own", severity="serious", variables=list(names))
        for term, names in enumerate(design.term_variables)
        if own.issuperset(names) and term not in design.hierarchy.lower
    ]
    return _set_aside(case, found)


def _set_aside(case: Case, found: list[Leakage]) -> list[Leakage]:
    """The last is given the model without them all."""
    model = case.model
    gone = case.design.hierarchy.with_higher(each.term for each in found)
    if case.can_drop(gone) and model.has(Need.FORMULA):
        rest = [term for term in range(len(case.design.spans)) if term not in gone]
        found[-1] = replace(found[-1], refit=submodel(model, rest))
    return found


def _is_repeated(case: Case, found: Derivation) -> bool:
    """Whether the two sides could be one measure taken twice, being alike in size and spread."""
    if not isinstance(found.follow_up, Name):
        return found.equation is None
    values = sample_of(case.model, [found.follow_up.name, *found.shared])
    values = values[np.isfinite(values).all(axis=1)]
    later, earlier = values[:, 0], values[:, 1:].sum(axis=1)
    sizes = np.array([[np.sqrt(np.mean(each**2)), each.std()] for each in (later, earlier)])
    return bool((sizes.max(axis=0) < 4 * sizes.min(axis=0)).all())


def _declared(case: Case, outcome: Outcome) -> Derivation | None:
    if case.baseline is None:
        return None
    is_amount = _is_one_value(outcome) and not outcome.factor
    if not is_amount or case.baseline not in numeric_predictors(case.model):
        raise InputError(
            "baseline needs a numeric predictor, and an outcome that is a change from it."
        )
    follow_up = call("I", Chain((bare(outcome.node), Name(case.baseline)), ("+",)))
    return Derivation(None, {case.baseline: -1}, "change", follow_up)


def _searched(case: Case, outcome: Outcome) -> Derivation | None:
    if outcome.factor or len(names := names_in(outcome.node)) != 1:
        return None
    inside = set(numeric_predictors(case.model))
    for found, values in origins(case.model, names[0], case.limits.identity_r2):
        shared = {name: weight for name, weight in found.weights.items() if name in inside}
        others = [name for name in found.weights if name not in inside]
        kind, sure = _direction(found, shared, others, values) if others else ("whole", True)
        if kind:
            follow_up = Name(others[0]) if len(others) == 1 and kind != "part" else None
            return Derivation(str(found), shared, kind, follow_up, found.shift, sure)
    return None


def _direction(
    found: Identity, shared: Mapping[str, float], others: list[str], values: Mapping[str, Array]
) -> tuple[str, bool]:
    """The kind of derivation, if any, and whether it is sure.

    An equation reads both ways, so it takes a sign that the outcome is the computed column: its
    name, more digits than its sources, or both signs where they have one. With follow-up as the
    outcome and change in the file, the model is already the right one.
    """
    outcome = values[found.subject]
    signs = {np.sign(weight) for weight in found.weights.values()}
    pattern = _RATIO if found.product and not found.shift else _CHANGE
    named = bool(pattern.search(found.subject))
    if not named and any(map(pattern.search, others)):
        return "", False
    both_signs = outcome.min() < 0 < outcome.max()
    others_positive = all(values[name].min() >= 0 for name in others)
    if found.product:
        finest = fineness(outcome) <= min(fineness(values[name]) for name in found.weights)
        quotient = len(signs) > 1 and all(power % 1 == 0 for power in found.weights.values())
        derived = named or (found.shift and both_signs) or (finest and quotient)
        return "ratio" if derived else "", True
    if len(signs) == 1:  # With minus signs, the other column is just what is left of a whole.
        is_total = signs == {1} and others_positive
        return "part" if is_total else "", bool(_TOTAL.search(found.subject))
    if len(others) > 1 or len({np.sign(weight) for weight in shared.values()}) > 1:
        return "", False
    if named or (both_signs and others_positive):
        return "change", True
    if outcome.min() >= 0 and (len(shared) > 1 or _TOTAL.search(others[0])):
        return "", False  # The other column is their total.
    other = found.weights[others[0]] * values[others[0]]
    smaller = np.mean(outcome**2) < np.mean(other**2)
    return "change" if smaller else "", False


def _oldham(case: Case, outcome: Outcome, found: Derivation) -> Oldham | None:
    """A ratio is a change in logarithms, so the same test serves."""
    names = names_in(outcome.node)
    node = Name(names[0]) if len(names) == 1 else outcome.node
    weights = np.array([*found.shared.values()])
    is_ratio = found.kind == "ratio"
    if is_ratio and (weights.tolist() != [-1] or found.follow_up is None):
        return None

    def visits(values: Array) -> tuple[Array, Array]:
        change, shared = values[:, 0], values[:, 1:]
        if is_ratio:
            change, shared = np.log(np.abs(change + found.shift)), np.log(shared)
        return shared @ np.abs(weights), change * -np.sign(weights[0])

    return oldham(case.model, [node, *map(Name, found.shared)], visits)

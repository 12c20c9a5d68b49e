"""The answer to the user's question: each exposure's effect, and the findings that bear on it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from unknot.analyses.shared.predictions import outcome_label
from unknot.contrasts.slopes import Question, point_label, question_about
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.catalogue import CODES
from unknot.findings.rewriting import rewritten
from unknot.formula.functions import BASES
from unknot.formula.syntax import Call, names_in, walk
from unknot.formula.terms import Term, read_formula
from unknot.inference.kinds import infer
from unknot.inference.wald import Estimates
from unknot.models.model import Model, Need
from unknot.models.submodels import refit
from unknot.output.finding import Finding
from unknot.output.words import effects, exact_percent, listed, p_is

_MOST_EFFECTS = 6
_MOST_EXPOSURES = 4


class Effect(NamedTuple):
    """On the link scale."""

    estimate: float
    ci_low: float
    ci_high: float
    p_value: float


def answer(case: Case, findings: Sequence[Finding]) -> list[str]:
    """A sentence for each effect, and one on the findings. It is empty without an exposure."""
    if not (case.exposure and case.model.has(Need.ESTIMATES)):
        return []
    judged, design = case.as_judged(), case.design
    main = [term for term in sorted(case.exposure) if term not in design.hierarchy.lower]
    names = design.variables_of(main or sorted(case.exposure))
    said = [line for name in names[:_MOST_EXPOSURES] for line in _about(judged, name)]
    if rest := names[_MOST_EXPOSURES:]:
        said.append(f"For {listed(rest)}, see the table below.")
    if case.overdispersed:
        said.append(f"These intervals are {judged.model.family.title}, as the counts vary so much.")
    return [*said, _bearing(names, findings)]


def _about(case: Case, name: str) -> Iterator[str]:
    case = _with_powers_written(case, name)
    terms = case.design.terms_with([name])
    if len(terms) == 1 and case.has_contrasts(terms[0]) and not _is_basis(case, terms[0]):
        lines = _coefficients(case, terms[0])
    else:
        lines = _simple_effects(case, name, terms)
    yield from lines[: _MOST_EFFECTS + 1]
    if lines[_MOST_EFFECTS + 1 :]:
        yield f"For the other effects of {name}, use effects."


def _with_powers_written(case: Case, name: str) -> Case:
    """A stored square or product must move with the variable, as it does once in the formula."""
    model, formula = case.model, case.design.formula
    holds = {part: node for part, node in formula.stored if name in names_in(node)}
    changes = {
        at: Term(tuple(holds.get(part, part) for part in term.parts))
        for at, term in enumerate(formula.terms)
        if not holds.keys().isdisjoint(term.parts)
    }
    if not (changes and model.has(Need.FORMULA)):
        return case
    written = read_formula(rewritten(case.design, changes), model.source)
    return Case(refit(model, written))


def _coefficients(case: Case, term: int) -> list[str]:
    design = case.design
    crude = case.crude.get(term) if len(design.spans) > 1 else None
    lines = []
    for at, column in enumerate(design.spans[term][: _MOST_EFFECTS + 2]):
        figures = _worded(case, _effect(case.coefficients, column), tested=True)
        if len(design.spans) > 1:
            figures = f"adjusted {figures}"
        if crude:
            figures = f"crude {_worded(case, _effect(crude.coefficients, at))}, {figures}"
        coded = design.columns[column]
        lines.append(f"{coded.label if coded.cell else _step(case, coded.label, term)}: {figures}.")
    return [_lead(case, design.labels[term]) + ".", *lines]


def _simple_effects(case: Case, name: str, terms: list[int]) -> list[str]:
    """No one coefficient is the effect of a variable that is curved, or in an interaction."""
    model, design = case.model, case.design
    if not (question := _question(model, name)):
        return [f"The effect of {name} is no one coefficient, as it is in {case.names(terms)}."]
    points = question.points()
    found = infer(model).contrast(np.vstack([each.rows(points) for each in question.effects]))
    curved = name in question.moderators
    lead = _lead(case, name)
    if len(design.variables_of(range(len(design.spans)))) > 1:
        lead += ", adjusted"
    if curved:
        lead += ", as slopes of its curve"
    if others := [each for each in question.moderators if each != name]:
        lead += f", by {listed(others)}"
    lines = [f"{lead}."]
    for at, (effect, point) in enumerate(question.cases()):
        what = effect.label if effect.pair else _step(case, effect.label, terms[0])
        where = f", at {point_label(point, point)}" if point else ""
        lines.append(f"{what}{where}: {_worded(case, _effect(found, at), tested=True)}.")
    if (crude := case.crude.get(terms[0])) and design.df[terms[0]] == 1 and not curved:
        lines.append(f"Crude, over all rows: {_worded(case, _effect(crude.coefficients, 0))}.")
    return lines


def _question(model: Model, name: str) -> Question | None:
    if not model.has(Need.FORMULA, Need.VALUES):
        return None
    try:
        return question_about(model, name, [], {})
    except InputError:  # There are too many effects, or too many rows to find usual values in.
        return None


def _step(case: Case, label: str, term: int) -> str:
    """What a slope compares. A column of 0 and 1 has the sum of its squares."""
    root = case.model.base.root
    column = root[:, case.design.firsts[term]]
    binary = np.isclose(column @ column, root[0, 0] * column[0], rtol=1e-10, atol=0)
    return f"{label}: 1 vs 0" if binary else f"Per unit of {label}"


def _is_basis(case: Case, term: int) -> bool:
    parts = case.design.formula.terms[term].parts
    nodes = (node for part in parts for node in walk(part))
    return any(isinstance(node, Call) and node.function in BASES for node in nodes)


def _lead(case: Case, exposure: str) -> str:
    scale = case.model.family.scale
    outcome = outcome_label(case.model) if case.design.outcome else case.outcome
    return f"Effect of {exposure} on {outcome}" + (f" ({scale.name})" if scale.is_ratio else "")


def _effect(table: Estimates, row: int) -> Effect:
    return Effect(*(float(table[key][row]) for key in Effect._fields))


def _worded(case: Case, effect: Effect, tested: bool = False) -> str:
    if not np.isfinite(effect.estimate):
        return "not estimable"
    estimate, low, high = effects(case.effect(np.array(effect[:3])).tolist())
    if np.isnan(effect.ci_low):
        return f"{estimate} (no interval)"
    test = f"; {p_is(effect.p_value)}" if tested else ""
    return f"{estimate} ({exact_percent(case.model.spec.level)} CI {low} to {high}{test})"


def _bearing(names: list[str], findings: Sequence[Finding]) -> str:
    """Whatever is more than a note can move an adjusted effect, whichever variable it is in."""
    bearing: dict[str, str] = {}
    for each in findings:
        involved = not each.variables or {*names} & {*each.variables}
        if each.severity != "note" or (involved and each.code != "coding"):
            bearing.setdefault(CODES[each.code], each.severity)
    if bearing:
        named = listed(f"{subject} ({severity})" for subject, severity in bearing.items())
        return f"Findings that bear on this: {named}."
    return (
        "No finding below bears on this." if findings else "Nothing was found that bears on this."
    )

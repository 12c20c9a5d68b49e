"""The answer to the user's question: each exposure's effect, and the findings that bear on it."""

from collections.abc import Iterable
from itertools import chain

import numpy as np

from unknot.analyses.check.qualifications import MOST_EXPOSURES, bearing, on_adjustment
from unknot.analyses.shared.predictions import outcome_label
from unknot.contrasts.predictors import Predictor
from unknot.contrasts.slopes import Question, point_label, question_about
from unknot.data.variables import Array
from unknot.design.outcome import OutcomeKind
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.causes import asked_of
from unknot.findings.places import Effect, effect_at, labelled
from unknot.findings.ranking import Diagnosis
from unknot.findings.rewriting import rewritten
from unknot.findings.wording.symptoms import correction
from unknot.formula.functions import BASES
from unknot.formula.syntax import Call, Chain, names_in, walk
from unknot.formula.terms import Term, read_formula
from unknot.inference.description import allowed_for
from unknot.inference.kinds import infer
from unknot.models.model import Model, Need
from unknot.models.submodels import refit
from unknot.output.words import capital, effects, exact_percent, listed, p_is

_MOST_EFFECTS = 6
_MOST_VALUES = 4
_NEAR = 0.1
"""A gap between two groups, as a share of their whole range."""


def answer(case: Case, diagnosis: Diagnosis) -> list[str]:
    """A sentence for each effect, and what bears on them. It is empty without an exposure."""
    if not (case.exposure and case.model.has(Need.ESTIMATES)):
        return []
    corrections = [each for each in diagnosis.evidence if each.refit or each.robust]
    judged, caveat = case.as_judged(), None
    if corrections and (robust := corrections[0].robust):
        judged, caveat = asked_of(case, robust), allowed_for(robust)
        if robust.n < case.model.n:
            caveat += f", in the {robust.n:,} rows that such errors can use"
    elif case.overdispersed:
        caveat = f"overdispersion ({judged.model.family.title})"
    said = _effects_of(judged)
    if caveat:
        said.append(f"These intervals allow for {caveat}. Those in the last table do not.")
    if faults := [each for each in corrections if each.refit]:
        final = corrections[-1].refit or corrections[-1].robust
        assert final
        if (corrected := asked_of(case, final)).exposure:
            change = capital(correction(case.model, faults))
            lead, *lines = _effects_of(corrected.as_judged())
            if corrected.effect_name == case.effect_name:
                said += [f"{change}:", *lines]
            else:  # As when an outcome is left with two values.
                said += [f"{change}, the model is {final.family.name}. {lead}", *lines]
            if corrections[-1].robust:
                said.append(f"Those intervals allow for {allowed_for(final)}.")
    else:
        said += on_adjustment(judged, diagnosis)
    return [*said, bearing(case, diagnosis)]


def _effects_of(case: Case) -> list[str]:
    design, terms = case.design, sorted(case.exposure)
    main = [term for term in terms if term not in design.hierarchy.lower]
    if not main and design.hierarchy.higher.keys().isdisjoint(terms):  # An interaction itself.
        return _shortened(chain.from_iterable(_coefficients(case, term) for term in terms))
    names = design.variables_of(main or terms)
    said = [line for name in names[:MOST_EXPOSURES] for line in _shortened(_about(case, name))]
    if rest := names[MOST_EXPOSURES:]:
        said.append(f"For {listed(rest)}, use fit or effects.")
    return said


def _shortened(lines: Iterable[str]) -> list[str]:
    lead, *rest = lines
    if rest[_MOST_EFFECTS + 1 :]:
        return [lead, *rest[:_MOST_EFFECTS], "Its other effects are not listed here."]
    return [lead, *rest]


def _about(case: Case, name: str) -> list[str]:
    case = with_powers_written(case, name)
    terms = case.design.terms_with([name])
    if case.design.hierarchy.related.isdisjoint(terms):
        terms = [at for at in terms if not _are_seasons(case, at)] or terms
    if len(terms) == 1 and case.has_contrasts(terms[0]) and not _is_basis(case, terms[0]):
        return _coefficients(case, terms[0])
    return _simple_effects(case, name, terms)


def _are_seasons(case: Case, term: int) -> bool:
    """A trend is that within each season."""
    nodes = (node for part in case.design.formula.terms[term].parts for node in walk(part))
    return any(
        (isinstance(node, Chain) and "%%" in node.operators)
        or (isinstance(node, Call) and node.function == "month")
        for node in nodes
    )


def with_powers_written(case: Case, name: str) -> Case:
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
    plain = len(design.spans) > 1 and term not in design.hierarchy.lower
    is_product = len(design.formula.terms[term].parts) > 1
    lines = [
        labelled(each.model, line)
        for each in case.equations
        for line in _by_column(each, term, plain, is_product)
    ]
    lead = _lead(case, design.labels[term], is_product)
    if len(lines) > 1 and np.isfinite(p_value := infer(case.model).test([term]).p_value):
        over = ["levels"] if design.df[term] > 1 else []
        if case.equations[1:]:
            over.append("categories")
        lead += f": {p_is(p_value)} over all {listed(over)}"
    return [f"{lead}.", *lines]


def _by_column(case: Case, term: int, plain: bool, is_product: bool) -> list[str]:
    design = case.design
    crude = case.crude.get(term) if plain else None
    lines = []
    for at, column in enumerate(design.spans[term][: _MOST_EFFECTS + 2]):
        figures = _worded(case, effect_at(case.coefficients, column), tested=True)
        if len(design.spans) > 1:
            figures = f"adjusted {figures}"
        if crude:
            figures = f"crude {_worded(case, effect_at(crude.coefficients, at))}, {figures}"
        coded = design.columns[column]
        is_slope = not (coded.parts or is_product)
        lines.append(f"{_step(case, coded.label, term) if is_slope else coded.label}: {figures}.")
    return lines


def _simple_effects(case: Case, name: str, terms: list[int]) -> list[str]:
    """No one coefficient is the effect of a variable that is curved, or in an interaction."""
    design = case.design
    if not (question := _question(case.equations[0].model, name)):
        return [f"The effect of {name} is no one coefficient, as it is in {case.names(terms)}."]
    curved = name in question.moderators
    lead = _lead(case, name)
    if len(design.variables_of(range(len(design.spans)))) > 1:
        lead += ", adjusted"
    if curved:
        lead += ", as slopes of its curve"
    if others := [each for each in question.moderators if each != name]:
        lead += f", by {listed(others)}"
    lines = [
        labelled(each.model, line)
        for each in case.equations
        for line in _at_each_point(each, question, terms[0], curved)
    ]
    return [f"{lead}.", *lines]


def _at_each_point(case: Case, question: Question, term: int, curved: bool) -> list[str]:
    points = question.points()
    found = infer(case.model).contrast(np.vstack([each.rows(points) for each in question.effects]))
    lines = []
    for at, (effect, point) in enumerate(question.cases()):
        what = effect.label if effect.pair else _step(case, effect.label, term)
        where = f", at {point_label(point, point)}" if point else ""
        lines.append(f"{what}{where}: {_worded(case, effect_at(found, at), tested=True)}.")
    if (crude := case.crude.get(term)) and case.design.df[term] == 1 and not curved:
        lines.append(f"Crude, over all rows: {_worded(case, effect_at(crude.coefficients, 0))}.")
    return lines


def _question(model: Model, name: str) -> Question | None:
    if not model.has(Need.FORMULA, Need.VALUES):
        return None
    try:
        asked = question_about(model, name, [], {})
        varied = asked.varied
        at = {
            each.name: _cut_off(model, asked.of, each) or _usual_values(each.observed)
            for each in varied
            if each.continuous
        }
        return question_about(model, name, [each.name for each in varied], at)
    except InputError:  # There are too many effects, or too many rows to find usual values in.
        return None


def _cut_off(model: Model, exposure: Predictor, moderator: Predictor) -> list[float]:
    """In a regression discontinuity, the two groups can be compared only where they meet."""
    if model.completed:  # Each is then observed in other rows.
        return []
    if exposure is moderator or len(groups := np.unique(exposure.observed)) != 2:
        return []
    low, high = sorted((moderator.observed[exposure.observed == e] for e in groups), key=np.min)
    if not 0 < high.min() - low.max() < _NEAR * (high.max() - low.min()):
        return []
    return [0.0 if low.max() <= 0 <= high.min() else float(low.max() + high.min()) / 2]


def _usual_values(observed: Array) -> list[float]:
    """All of a few, and else the quartiles, which unlike the mean ± SD stay within the data."""
    for values in (observed, np.quantile(observed, [0.25, 0.5, 0.75], method="nearest")):
        if 1 < len(distinct := np.unique(values)) <= _MOST_VALUES:
            return distinct.tolist()
    return [observed.min(), observed.mean(), observed.max()]


def _step(case: Case, label: str, term: int) -> str:
    """What a slope compares. Two codes a and b make the sum of (x - a)(x - b) zero."""
    root = case.model.base.root
    column = root[:, case.design.firsts[term]]
    squares, total, count = column @ column, root[0, 0] * column[0], root[0, 0] ** 2
    if np.isclose(squares, total, rtol=1e-10, atol=0):
        return f"{label}: 1 vs 0"
    is_coded = np.isclose(squares, 3 * total - 2 * count, rtol=1e-10, atol=0)
    return f"{label}: 2 vs 1" if is_coded else f"Per unit of {label}"


def _is_basis(case: Case, term: int) -> bool:
    parts = case.design.formula.terms[term].parts
    nodes = (node for part in parts for node in walk(part))
    return any(isinstance(node, Call) and node.function in BASES for node in nodes)


def _lead(case: Case, exposure: str, is_product: bool = False) -> str:
    scale = case.model.family.scale
    outcome, ratio_of = _compared(case)
    measure = (f"ratio of {scale.name}s" if is_product else scale.name) + ratio_of
    return f"Effect of {exposure} on {outcome}" + (f" ({measure})" if scale.is_ratio else "")


def _compared(case: Case) -> tuple[str, str]:
    """What is affected, and what must follow the name of the ratio to make it clear."""
    if not (outcome := case.design.outcome):
        return case.outcome, ""
    if outcome.survival:
        return f"the hazard of {outcome.survival.event or 'the event'}", ""
    if not outcome.categories:
        return outcome_label(case.model), ""
    if outcome.kind is OutcomeKind.ORDERED:
        return outcome.title, " for a higher category"
    return outcome.title, f" against {outcome.categories.names[0]}"


def _worded(case: Case, effect: Effect, tested: bool = False) -> str:
    if not np.isfinite(effect.estimate):
        return "not estimable"
    estimate, low, high = effects(case.effect(np.array(effect[:3])).tolist())
    if np.isnan(effect.ci_low):
        return f"{estimate} (no interval)"
    test = f"; {p_is(effect.p_value)}" if tested else ""
    return f"{estimate} ({exact_percent(case.model.spec.level)} CI {low} to {high}{test})"

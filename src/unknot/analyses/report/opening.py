"""The result, in the few sentences that would open a paper's results."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from unknot.analyses.report.naming import fitted_within, in_a_list, outcome_name, predictors
from unknot.analyses.report.paper import Paper
from unknot.analyses.report.performance import performance_caveats, performance_sentences
from unknot.analyses.report.sentences import adjusted_only, effect_sentences
from unknot.analyses.report.study import COLLINEARITY
from unknot.analyses.report.table_two import TableTwo
from unknot.analyses.select.function import SELECTED
from unknot.analyses.shared.cautions import cautions
from unknot.diagnostics.proportionality import HAZARDS
from unknot.findings.causes import asked_of
from unknot.findings.ranking import Diagnosis
from unknot.findings.rules.proportional import NotProportional
from unknot.findings.wording.symptoms import correction
from unknot.inference.description import allowed_for
from unknot.models.model import Model, Need
from unknot.output.words import capital, counted, journal_p, listed, p_is


class Opening(NamedTuple):
    result: list[str]
    warnings: list[str]
    """Why the model's own figures may mislead. Each table of effects repeats these."""
    caveats: list[str]
    """Those, with the corrected effects, and word of any serious finding."""


class _Correction(NamedTuple):
    warning: str
    lead: str
    model: Model


def opening(paper: Paper) -> Opening:
    model, two, study = paper.model, paper.two, paper.study
    if not two:
        size = counted(len(model.design.spans), "predictor"), counted(model.n, "observation")
        said = "We examined collinearity among {} in {}.".format(*size)
        return Opening([said, *_collinear(paper)], [], list(_alarm(paper)))
    corrections = list(_corrections(two, study.diagnosis))
    warnings = [each.warning for each in corrections]
    if study.case.goal == "predict":
        result = [_developed(two), *performance_sentences(paper.validation)]
        caveats = performance_caveats(paper.validation)
    else:
        result = [_analysed(two), *effect_sentences(two, tested=not corrections)]
        caveats = [said for each in corrections for said in _corrected(two, each)]
        caveats += _averages(two, study.diagnosis)
    if SELECTED in model.design.formula.notes:
        warnings.append(str(SELECTED))
        caveats += warnings[-1:] if study.case.goal == "explain" else []
    if not (model.has(Need.VALUES) or model.origin):  # A matrix may hold no units.
        warnings += study.notes(())
        caveats += study.notes(())
    return Opening(result, warnings, [*caveats, *cautions(model), *_alarm(paper)])


def _alarm(paper: Paper) -> Iterator[str]:
    if count := sum(each.severity == "serious" for each in paper.study.findings):
        which = "serious finding" if count == 1 else counted(count, "serious finding", words=True)
        yield f"Read the {which} below before relying on these results."


def _collinear(paper: Paper) -> Iterator[str]:
    study = paper.study
    if len(study.model.design.spans) > 1 and study.collinear:
        found = (each for each in study.findings if each.code in COLLINEARITY)
        names = dict.fromkeys(name for each in found for name in each.variables)
        yield f"It was found in {in_a_list(map(paper.named.in_prose.variable, names))}."
    elif not study.findings:
        yield "None was found that would matter."


def _analysed(two: TableTwo) -> str:
    model = two.effects.model
    how = f"{model.family.title} regression".strip()
    return f"We analysed {_outcome(two)} in {_size(two)} by {how}{_design(two)}."


def _developed(two: TableTwo) -> str:
    model, named = two.effects.model, two.effects.named
    kind = f"{model.family.title} regression model".strip()
    article = "an" if kind[0] in "aeiou" else "a"
    given = in_a_list(predictors(model, named))
    return (
        f"We developed {article} {kind} to predict {_outcome(two)} from {given}, in {_size(two)}"
        f"{_design(two)}."
    )


def _outcome(two: TableTwo) -> str:
    model = two.effects.model
    outcome, name = model.described_outcome, outcome_name(model, two.effects.named, unit=True)
    is_event = outcome and outcome.survival and outcome.survival.parts.status is not None
    return f"time to {name}" if is_event else name


def _size(two: TableTwo) -> str:
    model, total = two.effects.model, two.counts.total
    outcome = model.described_outcome
    size = counted(model.n, "observation")
    if outcome and outcome.survival and outcome.survival.parts.start is not None:
        size = f"{counted(model.n, 'period')} of follow-up"
    if (subset := model.spec.subset) is not None:
        size += f" with {subset}"
    if len(total.events) != 1:
        return size
    trials = f" in {counted(round(total.n), 'trial')}" if outcome and outcome.trials else ""
    return f"{size} ({counted(round(total.events[0]), 'event')}{trials})"


def _design(two: TableTwo) -> str:
    model, named = two.effects.model, two.effects.named.in_prose
    given = list(fitted_within(model, named))
    if model.survey:
        given.append("the survey's weights and design")
    elif model.spec.ways:
        given.append(f"errors clustered by {listed(map(named.variable, model.spec.ways))}")
    elif model.spec.robust:
        given.append("robust errors")
    if model.source.imputations:
        given.append("multiple imputation of missing values")
    return f", with {listed(given)}" if given else ""


def _corrections(two: TableTwo, diagnosis: Diagnosis) -> Iterator[_Correction]:
    """Where a finding changes the figures."""
    case = two.effects.case
    found = [each for each in diagnosis.evidence if each.refit or each.robust]
    if found and (robust := found[0].robust):
        warning = f"The intervals and p-values do not allow for {allowed_for(robust)}."
        yield _Correction(warning, "With errors that do", robust)
    elif case.overdispersed:
        warning = "Overdispersion makes the intervals too narrow, and the p-values too small."
        yield _Correction(warning, f"With {case.judged.family.title} errors", case.judged)
    if faults := [each for each in found if each.refit]:
        final = found[-1].refit or found[-1].robust
        assert final
        change = correction(case.model, faults)
        warning = "A finding calls these figures into question."
        yield _Correction(warning, capital(change), asked_of(case, final).judged)


def _averages(two: TableTwo, diagnosis: Diagnosis) -> Iterator[str]:
    """An exposure's one ratio, where the data show that it has several."""
    case = two.effects.case
    for found in diagnosis.evidence:
        if not (isinstance(found, NotProportional) and found.large):
            continue
        if found.variables[0] in case.design.variables_of(case.exposure):
            name = two.effects.named.in_prose.variable(found.variables[0])
            how = "over time" if found.assumed is HAZARDS else "between the cuts of the outcome"
            p_value = p_is(found.departures[0].test.p_value, journal_p)
            yield (
                f"The {case.effect_name} for {name} is an average: it changed {how} "
                f"({p_value} in the test of {found.assumed.name})."
            )


def _corrected(two: TableTwo, correction: _Correction) -> Iterator[str]:
    yield correction.warning
    case = asked_of(two.effects.case, correction.model)
    again = replace(two, effects=replace(two.effects, case=case, only_exposures=True))
    if said := "; ".join(adjusted_only(again)):
        yield f"{correction.lead}, {said}."

"""The notes that let a journal's table of models be read with no text around it."""

from collections.abc import Iterator, Sequence

from unknot.analyses.compare.styles import Style
from unknot.analyses.shared.coefficient_rows import Row
from unknot.analyses.shared.forest import AT_ZERO
from unknot.analyses.shared.labels import Labelling
from unknot.design.outcome import OutcomeKind
from unknot.findings.case import Case
from unknot.inference.description import allowed_for
from unknot.models.model import Model
from unknot.output.cells import stars_note
from unknot.output.words import counted, listed
from unknot.selection.nesting import Change, name_of_test, same_baseline


def journal_notes(
    cases: Sequence[Case],
    changes: Sequence[Change],
    style: Style,
    named: Labelling,
    rows: Sequence[Row],
    has_gaps: bool,
) -> list[str]:
    models = [case.model for case in cases]
    general = [
        style.legend(models[0].family.scale),
        *_outcome(models[0], named),
        *_estimation(models),
        *_terms(models, rows, style),
        *_fits(cases, changes, style),
    ]
    if has_gaps:
        general.append("A dash marks a figure that the data cannot determine.")
    return [" ".join(general), style.fraction(stars_note(style.stars))]


def _outcome(model: Model, named: Labelling) -> Iterator[str]:
    outcome = model.design.outcome
    assert outcome
    title = named.expression(outcome.title, outcome.node)
    if outcome.factor and outcome.factor.names not in (("0", "1"), ("FALSE", "TRUE")):
        other, event = outcome.factor.names
        yield f"The event is {title} = {event}, against {other}."
    if outcome.survival and outcome.survival.event:
        yield f"The event is {named.expression(outcome.survival.event, outcome.node)}."
    if outcome.categories and outcome.kind is OutcomeKind.ORDERED:
        lowest, *_, highest = outcome.categories.names
        yield (
            f"An odds ratio above 1 favours higher categories, from {lowest} to {highest}. "
            "Thresholds are not shown."
        )


def _estimation(models: Sequence[Model]) -> Iterator[str]:
    first = models[0]
    spec = first.spec
    if spec.subset is not None:
        yield f"Only observations with {spec.subset} are used."
    if (weights := spec.weights or first.design.formula.weights) and not first.survey:
        yield f"Observations are weighted by {weights} ({spec.weight_type or 'precision'} weights)."
    if spec.robust:
        yield f"Inference allows for {allowed_for(first, models)}."
    if first.unpenalized:
        yield "Estimates, intervals and tests are from Firth's penalized likelihood."
    elif spec.profile and first.estimator.iterative:
        yield "Intervals and p-values are from the profile likelihood."
    if first.completed:
        yield f"Results are pooled over {counted(len(first.completed), 'imputation')}."
    offsets = {
        at: listed(map(str, model.design.formula.offsets)) for at, model in enumerate(models, 1)
    }
    for offset in filter(None, dict.fromkeys(offsets.values())):
        yield f"The offset is {offset}{_where([own == offset for own in offsets.values()])}."


def _where(holds: Sequence[bool]) -> str:
    numbers = [at for at, each in enumerate(holds, 1) if each]
    return "" if all(holds) else f" in model{'s' if numbers[1:] else ''} {listed(numbers)}"


def _terms(models: Sequence[Model], rows: Sequence[Row], style: Style) -> Iterator[str]:
    kinds = {row.kind for row in rows}
    if "curve" in kinds:
        tested = "" if style.stars else ", and p is for the whole curve"
        yield f"The coefficients of a spline or polynomial are not shown{tested}."
    if "many" in kinds:
        yield "The coefficients of a term with many levels are not shown."
    if any(model.design.hierarchy.higher for model in models):
        yield AT_ZERO
        if style.standardized and not models[0].family.scale.is_ratio:
            yield "A product's β is per SD of that product, so it depends on its parts' zeros."


def _fits(cases: Sequence[Case], changes: Sequence[Change], style: Style) -> Iterator[str]:
    first = cases[0].model
    tests = dict.fromkeys(name_of_test(step.larger) for step in changes if step.larger)
    if tests and not {"statistic", "p_value"}.isdisjoint(style.summaries):
        yield f"Nested models are compared by the {listed(tests, 'or')} test."
    if first.family.normal and not all(same_baseline(first, case.model) for case in cases):
        yield "R² cannot be compared, as the intercepts or offsets differ."
    if any(overdispersed := [case.overdispersed for case in cases]):
        yield (
            f"The outcome is overdispersed{_where(overdispersed)}, so the estimates are less "
            "precise than they look."
        )

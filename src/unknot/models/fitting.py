"""From a spec, a formula and the rows to a model, and from one model to another on its rows."""

from dataclasses import replace

import numpy as np

from unknot import limits
from unknot.data.snapshots import checked_once
from unknot.data.source import Batch, Source
from unknot.design.design import Design, learn_design
from unknot.design.outcome import Outcome, OutcomeKind
from unknot.design.screening import complete, missing_as_level, refuse_empty
from unknot.design.trials import check_counts
from unknot.engine.block import DesignBlock
from unknot.engine.passes import Rows
from unknot.engine.summary import Sums, summarise
from unknot.errors import InputError
from unknot.formula.evaluate import events_and_trials, numbers
from unknot.formula.survival import surv_in
from unknot.formula.syntax import Name
from unknot.formula.terms import Formula
from unknot.formula.trials import Trials
from unknot.models.absorbing import absorb, require_linear
from unknot.models.cases import Tally, tally
from unknot.models.estimators import FIRTH, LEAST_SQUARES, MAXIMUM_LIKELIHOOD
from unknot.models.families import FAMILIES
from unknot.models.families.family import Check, Family, Totals
from unknot.models.families.linear import LINEAR
from unknot.models.families.logistic import LOGISTIC, log_choose
from unknot.models.groupings import find_periods
from unknot.models.joint import JOINT_LIKELIHOOD
from unknot.models.model import Estimator, Model
from unknot.models.options import FREQUENCY
from unknot.models.pooled import pooled
from unknot.models.regression import solve
from unknot.models.spec import Spec
from unknot.models.survey import find_units
from unknot.models.theta import WITH_THETA


def design_for(spec: Spec, formula: Formula, source: Source, weights: str | None = None) -> Design:
    """`weights` replace the spec's, where rows are left out or resampled."""
    family = spec.family
    if family and formula.outcome is None:
        raise InputError(f'A {family.title} model needs an outcome, as in "y ~ a + b".')
    if family and (family.outcome is OutcomeKind.SURVIVAL) != bool(surv_in(formula.outcome)):
        raise InputError(
            f"A {family.title} model cannot have the outcome {formula.outcome}. Censored times are "
            'written as in "Surv(time, status) ~ x", and then need no family.'
        )
    own = spec.weights if source.row_numbers is None else None  # Repeated rows need none.
    formula = replace(formula, weights=weights or own, auxiliary=spec.auxiliary, weight_unit=1.0)
    if spec.is_survey and formula.weights:
        formula = replace(formula, weight_unit=_mean_weight(formula, formula.weights, source))
    may_be_risk = bool(family and family.for_events and not formula.offsets)
    design = learn_design(
        formula,
        source,
        two_valued=not family or family.two_valued or may_be_risk,
        centred=not family or family.normal,
        kind=family.outcome if family else None,
    )
    outcome = design.outcome
    if family and outcome and _are_amounts(outcome, family, bool(spec.weights)):
        return replace(design, outcome=replace(outcome, factor=None))
    return design


def _are_amounts(outcome: Outcome, family: Family, weighted: bool) -> bool:
    """Whether an outcome's two numbers are counts or proportions, and not codes for an event."""
    if not (outcome.factor and outcome.factor.numbers) or outcome.is_indicator:
        return False
    low, high = outcome.factor.numbers
    takes_proportions = weighted or not family.fixed_dispersion
    return not family.two_valued or (takes_proportions and low >= 0 and high <= 1)


def _mean_weight(formula: Formula, name: str, source: Source) -> float:
    """Over this, sampling weights add up to the rows used, whatever their scale."""

    def step(batch: Batch) -> tuple[float, int]:
        weights = np.abs(numbers(Name(name), batch, {})[complete(formula, batch)])
        return weights.sum(), len(weights)

    total, count = Rows(source, formula.variables, len(formula.variables)).run(step)
    return float(total / count) if count else 1.0


def family_for(spec: Spec, design: Design) -> Family:
    outcome = design.outcome
    if not outcome:
        return spec.family or LINEAR
    if spec.family:
        is_risk = outcome.is_indicator and not design.formula.offsets
        return (spec.family.for_events if is_risk else None) or spec.family
    suited = (each for each in FAMILIES.values() if each.outcome is outcome.kind)
    return LOGISTIC if outcome.factor or outcome.trials else next(suited)


def estimator_for(spec: Spec, family: Family) -> Estimator:
    if spec.firth and not (family.glm and family.glm.firth and family.fixed_dispersion):
        raise InputError(
            f"Firth's method is for logistic and Poisson models; this one is {family.title}."
        )
    if family.normal:
        return LEAST_SQUARES
    if family.joint and spec.profile:
        raise InputError(f"Profile intervals are not offered for a {family.title} model.")
    if family.joint:
        return JOINT_LIKELIHOOD
    if spec.robust and (spec.firth or spec.profile):
        raise InputError("Robust errors give Wald intervals, so they go without firth and profile.")
    if family.theta and not family.theta.held:
        return WITH_THETA
    return FIRTH if spec.firth else MAXIMUM_LIKELIHOOD


@checked_once()
def fit_design(spec: Spec, design: Design, source: Source, like: Model | None = None) -> Model:
    """`like` is a model with the same clusters and strata, which spares finding them."""
    outcome = design.outcome
    family = family_for(spec, design)
    if family.working_likelihood and not (spec.errors or spec.robust or spec.firth or spec.profile):
        spec = replace(spec, errors="HC0")
    counted = spec.weight_type == FREQUENCY and source.row_numbers is None
    estimator = estimator_for(spec, family)
    require_linear(design.formula, family)
    _require_memory(design, source, estimator)
    design = absorb(design, source)

    def code(batch: Batch) -> tuple[DesignBlock, Sums]:
        block = design.code(batch)
        sums: Sums = {"n": int(np.count_nonzero(block.used))}
        sums["missing"] = design.missing(batch, block)
        if counted:
            sums["cases"], sums["missing_cases"] = tally(design.formula, batch, spec.weights)
        if outcome and estimator.iterative:
            _check_support(family, outcome, block, batch)
            sums["outcome"] = block.prior @ block.outcome
            sums["events"] = block.used @ block.outcome if spec.is_survey else sums["outcome"]
            sums["zeros"] = block.prior @ (block.outcome == 0)
            if family.glm:
                sums["saturated"] = block.prior @ family.glm.saturated(block.outcome)
        elif design.formula.offsets or design.absorbed:
            block.outcome[:] -= block.offset
        if family.glm and (estimator.iterative or (block.weights is not None and not counted)):
            sums["constant"] = family.glm.constant(block.outcome, block.prior)
        if family.for_groups:
            sums["groups"] = np.count_nonzero((block.outcome > 0) & (block.outcome < 1))
        if outcome and outcome.trials:
            check_counts(outcome.trials, batch, block.used)
        if outcome and outcome.trials and family.two_valued:
            sums |= _trial_sums(spec, outcome.trials, block, batch)
        return block.weighted(block.weights), sums

    summary, sums = summarise(design.rows(source), code)
    n, missing = sums.pop("n"), sums.pop("missing")
    if not n:
        refuse_empty(source.height, missing, source)
    if n == source.height:
        design.coder.note_finite_in(source)
    if sums.pop("groups", 0):
        family = family.for_groups or family
    clusters, survey = (like.clusters, like.survey) if like else find_units(spec, source)
    cases = Tally(sums.pop("cases"), sums.pop("missing_cases")) if counted else None
    copies = round(summary.weight) - n if counted else 0
    base = solve(design, summary)
    events = sums.pop("events", np.nan)
    totals = Totals(summary.weight, **sums)
    model = Model(
        spec,
        family,
        estimator,
        source,
        n + copies,
        missing,
        base,
        base,
        totals,
        events=events if Check.EVENTS in family.checks else np.nan,
        clusters=clusters,
        periods=like.periods if like else find_periods(spec, source),
        survey=survey,
        copies=copies,
        cases=cases,
        repeats=like.repeats if like else None,
        equation=like.equation if like and family.joint else None,
    )
    if model.n == 1:
        raise InputError(
            f"Only 1 row of {source.height:,} can be used, which is too few for a model."
            + missing_as_level(source, missing)
        )
    if outcome:
        _check_fittable(model, outcome)
    return pooled(model, _fit_completed) if source.imputations else estimate(model)


def _require_memory(design: Design, source: Source, estimator: Estimator) -> None:
    """A fit holds about four square matrices of its columns or, if it iterates, eight."""
    width = len(design.columns)
    limits.require_memory(
        (8 if estimator.iterative else 4) * width * min(width, source.height),
        f"A model of {width - 1:,} columns",
        "Use fewer terms, group rare levels, or absorb a large factor, as in y ~ x | site.",
    )


def _trial_sums(spec: Spec, counts: Trials, block: DesignBlock, batch: Batch) -> Sums:
    """Those in which a row's trials must be told from any further weight that it has."""
    events, trials = (each[block.used] for each in events_and_trials(counts, batch))
    weights = block.prior[block.used] / trials
    return {
        "constant": weights @ log_choose(trials, events),
        "events": events.sum() if spec.is_survey else weights @ events,
        "groups": np.count_nonzero(trials > 1),
    }


def _fit_completed(model: Model) -> list[Model]:
    assert model.source.imputations
    spec, sources = replace(model.spec, impute=0), model.source.imputations.completed
    return [fit_design(spec, model.design, each, model) for each in sources]


def estimate(model: Model) -> Model:
    """The fit of a model whose `base` is new."""
    assert model.estimator.fit
    return model.estimator.fit(model)


def _check_support(family: Family, outcome: Outcome, block: DesignBlock, batch: Batch) -> None:
    if family.support is None:
        return
    wrong = block.used & family.support.excludes(block.outcome, block.weights is not None)
    if wrong.any():
        at = int(wrong.argmax())
        raise InputError(
            f"The outcome {outcome.node} is {block.outcome[at]:g} in row {batch.rows[at]:,}, but a "
            f"{family.title} model needs {family.support.wanted}."
            + (family.support.for_fractions if block.outcome[at] > 0 else "")
        )


def _check_fittable(model: Model, outcome: Outcome) -> None:
    if not len(model.design.fitted):
        raise InputError("The formula has neither a predictor nor an intercept. Add one.")
    varies = np.linalg.norm(model.base.summary.root[1:, -1]) > model.base.noise[-1]
    # Equal counts still have a variance, and beside an offset they have different rates.
    has_counts = model.events > 0 and not model.family.two_valued
    if outcome.trials and model.family.two_valued:  # So do equal proportions, short of 0 and 1.
        has_counts = 0 < model.totals.outcome < model.totals.weight * (1 - 1e-12)
    if not (varies or has_counts or outcome.survival):
        raise InputError(
            f"The outcome {outcome.node} has the same value in every row that is used"
            + (", once the fixed effects are taken out." if model.design.absorbed else ".")
        )


def refit_design(model: Model, design: Design, source: Source) -> Model:
    """Another design or other weights, under all that was asked of the model."""
    fitted = fit_design(model.spec, design, source, model)
    return replace(fitted, origin=model.origin)

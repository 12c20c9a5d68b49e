"""The sections of `effects`, as people read them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from unknot.analyses.fit.text import estimate_columns, statistic_name
from unknot.analyses.shared.by_column import shortened
from unknot.analyses.shared.cautions import exact_fit
from unknot.analyses.shared.predictions import compared_label, outcome_label
from unknot.contrasts.johnson_neyman import MOST_EFFECTS
from unknot.contrasts.predictors import Predictor, ReferenceGrid
from unknot.contrasts.slopes import Question, point_label
from unknot.findings.case import Case
from unknot.formula.syntax import names_in
from unknot.inference.kinds import infer
from unknot.models.equations import category_of, equations
from unknot.models.model import Model, Need
from unknot.output.blocks import Section, pointer, quiet
from unknot.output.tables import Column, Columns, Table
from unknot.output.words import exact_percent, listed, plain

_MOST_EFFECTS = 200
_MOST_SENTENCES = 30
_EFFECT = Column("effect", "", "text")
_LABEL = Column("label")


def verdict_notes(case: Case) -> list[str]:
    if not case.overdispersed:
        return []
    unpenalized = " and have no penalty" if case.model.unpenalized else ""
    return [
        f"Sentences and Johnson-Neyman regions use the intervals of the {case.judged.family.title} "
        f"model, which allow for overdispersion{unpenalized}. The other tables do not."
    ]


def effect_section(model: Model, question: Question, table: Columns) -> Section:
    several = len(question.effects) > 1
    what = question.of.title if several else question.effects[0].label
    if (unit := question.effects[0].unit) != 1:
        what = f"{plain(unit)} units of {question.of.title}"
    elif not question.of.levels:
        what = f"{what}: 1 vs 0" if question.of.defaults == (0, 1) else f"one unit of {what}"
    shown = effect_drawn(model, question, table)
    shown = replace(shown, notes=[*_question_notes(model, question), *shown.notes])
    hint = pointer("To hold a variable at another value, use at.") if question.held else None
    return Section("effects", f"Effect of {what} on {effect_outcome(question.grid)}", [shown, hint])


def effect_outcome(grid: ReferenceGrid) -> str:
    model, labels = grid.model, grid.labels
    own = model.design.outcome
    assert own
    outcome = labels.get(own.title, own.title) if own.factor else compared_label(model, labels)
    scale = model.family.scale
    return f"the {scale.link_name} of {outcome}" if scale.is_ratio else outcome


def effect_drawn(
    model: Model, question: Question, table: Columns, with_effect: bool = False
) -> Table:
    names = _case_columns(question, with_effect)
    if "outcome" in table:
        keys = [each.key for each in names]
        table, names = _under_one_label(table, keys), [_LABEL]
    notes = list(_gap_notes(model, table))
    return Table(table, [*names, *estimate_columns(model)], notes=notes, most=_MOST_EFFECTS)


def _case_columns(question: Question, with_effect: bool = False) -> list[Column]:
    if not question.varied:
        return [_EFFECT]
    return [_EFFECT, _LABEL] if with_effect or len(question.effects) > 1 else [_LABEL]


def _under_one_label(table: Columns, keys: Sequence[str]) -> Columns:
    """With the category and some names together, so that a table that is split repeats them all."""
    rows = zip(table["outcome"], *(table[key] for key in keys), strict=True)
    return {**table, "label": [f"[{category}] {', '.join(names)}" for category, *names in rows]}


def joint_section(model: Model, question: Question, table: Columns | None) -> Section | None:
    if table is None:
        return None
    name = "Wald χ²" if infer(model).covariance.df == np.inf else "F"
    columns: list[str | Column] = [
        *_case_columns(question),
        "df",
        Column("statistic", name),
        "p_value",
    ]
    note = (
        "Each tests that the odds ratios of all the categories are 1, whichever is the reference."
    )
    shown = Table(table, columns, notes=[note], most=_MOST_EFFECTS)
    return Section("joint", "The same effects, tested in all categories together", [shown])


def _question_notes(model: Model, question: Question) -> Iterator[str]:
    design = model.design
    of = question.of
    for each, values in question.varied.items():
        if each.name not in question.moderators:
            yield (
                f"No term lets the effect change with {each.title}, so the model assumes that it "
                "does not. To find out, add an interaction."
            )
        elif each.continuous and values == each.defaults:
            yield f"{each.title} is shown at its mean, and 1 SD below and above it."
    held = []
    for each, value in question.held.items():
        label = point_label(question.held, [each])
        held.append(f"{label} (its mean)" if each.continuous and value == each.typical else label)
    if held:
        yield f"It also depends on what is held fixed: {listed(held)}."
    if of.name in question.moderators:
        yield f"The effect of {of.title} is not a straight line: each slope is at a point."
    if not of.levels and of.name in names_in(*design.factors, *design.formula.offsets):
        yield f"The slope leaves out any jump at a cut-off of {of.title}, and any offset."
    fixed = {each: (value,) for each, value in question.held.items()}
    yield from extrapolation_notes({**question.varied, **fixed})


def usual_pair_note(of: Predictor) -> str:
    which = "the quartiles" if of.usual_pair == of.quartiles else "the ends of the range"
    return f"The values are {which} of {of.title} in the rows used."


def extrapolation_notes(settings: Mapping[Predictor, Sequence[float]]) -> Iterator[str]:
    for each, values in settings.items():
        low, high = each.range
        if not each.levels and (far := [each.label(v) for v in values if not low <= v <= high]):
            yield (
                f"{each.title} runs from {each.label(low)} to {each.label(high)}, so the effect at "
                f"{listed(far)} is an extrapolation."
            )


def _gap_notes(model: Model, table: Columns) -> Iterator[str]:
    unknown = np.isnan(table["estimate"])
    if unknown.any():
        yield "A dash: a term is undefined there, or the data give no finite, unique answer."
    if model.spec.robust and np.isnan(table["std_error"][~unknown]).any():
        yield f"There is no robust error where {exact_fit(model)}."


def region_section(case: Case, question: Question, table: Columns | None) -> Section | None:
    if not (along := question.continuous_moderator):
        return None
    if table is None:
        needed = f"an effect that has an interval throughout the range of {along.title}"
        if len(question.cases(along)) > MOST_EFFECTS:
            needed = f"at most {MOST_EFFECTS} effects"
        return Section("regions", "", quiet(f"Johnson-Neyman regions need {needed}."))
    table = dict(table) | {key: np.clip(table[key], *along.range) for key in ("low", "high")}
    columns: list[str | Column | None] = [
        Column("outcome", outcome_label(case.model, question.grid.labels), "text")
        if "outcome" in table
        else None,
        _EFFECT if len(question.effects) > 1 else None,
        "label" if any(table["label"]) else None,
        Column("direction", "effect", "text"),
        Column("low", f"{along.title} from", "estimate"),
        Column("high", "to", "estimate"),
        Column("n", "rows there"),
    ]
    note = (
        f"Uncertain means that the {exact_percent(case.model.spec.level)} interval includes no "
        "effect, not that there is none. The bounds move with the sample's size, and are not "
        "thresholds."
    )
    notes = [note, *verdict_notes(case)]
    categories = filter(None, map(category_of, equations(case.model)))
    if absent := [name for name in categories if name not in table["outcome"]]:
        notes.append(f"{listed(absent)}: no regions, as the effect has no interval throughout.")
    inside = np.flatnonzero(table["low"] < table["high"]).tolist()
    shown = Table(table, columns, rows=inside, notes=notes)
    title = f"Where in the range of {along.title} its sign is clear (Johnson-Neyman)"
    return Section("regions", title, [shown])


def combination_section(model: Model, table: Columns) -> Section:
    name = "name"
    if "outcome" in table:
        table, name = _under_one_label(table, [name]), "label"
    shown = Table(table, [name, *estimate_columns(model)], notes=list(_gap_notes(model, table)))
    return Section("combinations", "Sums of coefficients, each tested against 0", [shown])


def test_section(model: Model, terms: Sequence[int], table: Columns) -> Section:
    design = model.design
    containing = design.containing
    notes = []
    if not model.has(Need.ONE_EQUATION):
        notes.append("Each test is of the term's coefficients for all the categories together.")
    if model.family.theta and infer(model).uses_deviance:
        notes.append(
            "Theta is held at the whole model's, as in car::Anova. compare and select estimate it "
            "in each model, so their χ² is smaller."
        )
    if any(containing[at] for at in terms):
        notes.append(
            "Each term is tested without the interactions that contain it. A large p for an "
            "interaction does not show that there is none."
        )
    powered = [at for at in terms if set(design.hierarchy.higher.get(at, ())) - set(containing[at])]
    if powered and model.has(Need.OUTCOME):
        notes.append(
            f"The test of {listed(design.labels[at] for at in powered)} keeps the higher powers "
            "in, as car::Anova does, so it depends on where zero is."
        )
    if not table["df"].all():
        notes.append("A term with 0 df adds nothing to the others, and has no test.")
    if model.spec.robust and np.isnan(table["p_value"][table["df"] > 0]).any():
        notes.append(
            "A dash: Wald's test needs finite estimates, and a robust error for every contrast "
            "within the term and its interactions."
        )
    statistic = Column("statistic", statistic_name(model))
    shown = Table(table, ["label", "df", statistic, "p_value"], notes=notes)
    return Section("tests", "One test for each term (Type II)", [shown])


def sentence_section(case: Case, table: Columns) -> Section:
    sentence = Column("sentence", "", "text")
    shown = Table(table, ["label", sentence], notes=verdict_notes(case), most=_MOST_SENTENCES)
    cut = len(table["sentence"]) > _MOST_SENTENCES
    hint = pointer("The table 'coefficients' has them all.") if cut else None
    title = "Each coefficient, with the other predictors held fixed"
    return Section("sentences", title, [shortened(shown, case.design), hint])

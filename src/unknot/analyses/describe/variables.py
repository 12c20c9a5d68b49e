"""Each variable by itself, and beside the outcome."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from unknot.analyses.correlations.function import has_many_levels
from unknot.analyses.correlations.text import unused_options
from unknot.analyses.describe.pairing import pair_tables
from unknot.analyses.describe.subject import Subject
from unknot.analyses.describe.survival import (
    censoring_notes,
    survival_chart,
    survival_section,
    survival_tables,
)
from unknot.analyses.describe.suspects import suspects_table
from unknot.analyses.describe.text import capacity, description, with_outcome
from unknot.analyses.shared.absorbed import absorbed_facts
from unknot.analyses.shared.results import (
    callouts,
    columns_of,
    introduction,
    result,
    source_notes,
    subset_sentence,
    weighting,
)
from unknot.data.source import Source
from unknot.descriptives.summaries import FIGURES, VariableSummary, summarise_variables
from unknot.descriptives.weighted import weighted_summaries
from unknot.design.outcome import CATEGORICAL
from unknot.design.screening import OUTSIDE_SUBSET, ZERO_WEIGHT, refuse_empty
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.catalogue import MISSING_ROWS, TOO_FEW_ROWS
from unknot.findings.ranking import findings_of, obstacles
from unknot.formula.functions import FACTORS, subject
from unknot.formula.survival import surv_in
from unknot.formula.syntax import Call, Name, Node, bare, call, names_in
from unknot.formula.terms import Formula
from unknot.formula.trials import trials_in
from unknot.models.building import fit_formula
from unknot.models.cases import count_complete
from unknot.models.model import Model
from unknot.models.options import FREQUENCY, PRECISION
from unknot.models.spec import Spec
from unknot.models.subset import blank_outside
from unknot.models.weights import population_weights
from unknot.output.blocks import Blocks, Chart, Heading, flatten, quiet
from unknot.output.data import to_builtins
from unknot.output.result import Result, Tables
from unknot.output.tables import Columns
from unknot.output.words import counted

_Summaries = Mapping[str, VariableSummary]


def describe_variables(
    given: Subject, limits: Mapping[str, tuple[float, float]], in_full: bool
) -> Result:
    """Only `in_full` are the predictors set beside the outcome, and findings looked for."""
    source, spec, written, model, as_observed = given
    weights = population_weights(spec, source)
    used = replace(written, auxiliary=()).variables if written else source.names
    design = () if spec.weight_type == PRECISION else (spec.weights, spec.strata)
    names = dict.fromkeys([*(name for name in used if name not in design), *limits])
    if not names:
        raise InputError("There is no variable to describe. Name some, or give no formula.")
    counts = weights if spec.weight_type == FREQUENCY else None
    marks = [] if spec.subset is None else [OUTSIDE_SUBSET]
    if not (height := count_complete(source, marks, counts)):
        refuse_empty(
            source.height, Counter({OUTSIDE_SUBSET if marks else ZERO_WEIGHT: source.height})
        )
    inside = blank_outside(source, list(names), spec, counts)
    summaries, sampling = summarise_variables(inside, list(names))
    gaps = [name for name, each in summaries.items() if each.n and each.finite < source.height]
    of_rows = summaries
    if weights:
        summaries, sampling = weighted_summaries(inside, summaries, weights, not spec.is_survey)
    levels = {name: each for name, each in summaries.items() if each.labels}
    doubts = suspects_table(inside, of_rows | levels, limits)
    if written:
        summaries |= _as_factors(spec, written, summaries)
    tables = _tables(height, summaries) | {"suspects": doubts}
    notes = list(map(str, written.notes if written else ())) + as_observed
    if spec.weights and spec.weight_type != PRECISION:
        notes.append(weighting(spec))
    if spec.subset is not None:
        notes.append(subset_sentence(spec.subset, height, count_complete(source, [], counts)))
    if written and not model:
        written, model, more = _model(written, source, spec, summaries)
        notes += more
    tables["coding"] = _coding(summaries, model)
    test_notes: list[str] = []
    outcome = written.outcome if written else None
    surv, curves = surv_in(outcome) if in_full else None, []
    if in_full and written and written.outcome is not None:
        pairing = pair_tables(spec, written, source, summaries)
        tables |= pairing.tables
        notes += pairing.left_out
        if surv and (curves := pairing.survival):
            tables |= survival_tables(curves, spec)
            notes += censoring_notes(surv, curves)
        test_notes = [*pairing.test_notes, *unused_options(spec)]
    tables = {name: table for name, table in tables.items() if table}
    own = (note for each in summaries.values() for note in each.notes)
    notes = [str(note) for note in (*sampling, *source_notes(spec, source), *own, *notes)]
    facts: dict[str, Any] = {
        "n_rows": height,
        "n_complete": count_complete(inside, gaps, counts) if gaps else height,
    }
    facts["notes"] = notes + test_notes
    facts |= _capacity(model) if model else {}
    findings = []
    if in_full and model and model.design.formula.terms:
        case = Case(model)
        scarce = [TOO_FEW_ROWS] if model.design.outcome and not case.saturated else []
        findings = [*obstacles(case), *findings_of(case, *scarce, MISSING_ROWS)]

    def blocks() -> Blocks:
        title = f"{counted(len(summaries), 'variable')} in {counted(height, 'row')}"
        opening = flatten(introduction(model) if model else [])
        shown = quiet(*notes)
        return [
            Heading(f"{title}; {facts['n_complete']:,} complete."),
            description(list(summaries.values()), tables, notes, bool(weights and not counts)),
            survival_section(tables, surv, spec) if surv else None,
            with_outcome(tables, test_notes, "Trials" if trials_in(outcome) else "Rows"),
            [each for each in opening if each not in shown],
            capacity(facts, model.family.two_valued) if model else None,
            callouts(findings),
        ]

    def charts() -> dict[str, Chart]:
        return {"survival": survival_chart(curves, surv, spec)} if surv else {}

    if model:
        return result("describe", model, tables, findings, blocks, facts, charts)
    if spec.weights:
        facts |= {"weights": spec.weights, "weight_type": spec.weight_type}
    all_facts = to_builtins({"n": height, "n_dropped": 0} | facts)
    return Result("describe", all_facts, Tables(tables, source.pandas), [], blocks, source.files)


def _as_factors(spec: Spec, written: Formula, summaries: _Summaries) -> dict[str, VariableSummary]:
    """Numbers that the formula uses only as codes, as in `factor(race)` or `| id`, have no mean."""
    ids = names_in(*(part for term in written.absorbed for part in term.parts))
    codes, amounts = set(ids), set[str]()
    for node in (*written.parts, *written.strata, *_outcome_parts(spec, written.outcome)):
        inner = bare(node)
        while isinstance(inner, Call) and inner.function in FACTORS:
            inner = bare(subject(inner))
        coded = isinstance(inner, Name) and inner != bare(node)
        (codes if coded else amounts).update(names_in(node))

    def kind(found: VariableSummary) -> str:
        return "identifier" if found.name in ids and found.kind == "continuous" else "categorical"

    return {
        name: replace(each, kind=kind(each), figures={})
        for name, each in summaries.items()
        if name in codes and name not in amounts and each.measured and each.distinct
    }


def _outcome_parts(spec: Spec, outcome: Node | None) -> list[Node]:
    """A status, and a number that stands for a category, are written as factors."""
    if surv := surv_in(outcome):
        times = names_in(*filter(None, [surv.start, surv.stop]))
        status = (name for name in names_in(*filter(None, [surv.status])) if name not in times)
        return [*map(Name, times), *(call("factor", Name(name)) for name in status)]
    if outcome is None:
        return []
    is_code = spec.family and spec.family.outcome in CATEGORICAL
    return [call("factor", outcome) if is_code else outcome]


def _tables(height: int, summaries: _Summaries) -> dict[str, Columns]:
    variables, frequencies = [], []
    for name, each in summaries.items():
        row: dict[str, Any] = {"variable": name, "kind": each.kind, "n": each.n}
        row["missing"] = None if each.n is None else height - each.n
        row["distinct"] = each.distinct
        row |= {key: each.figures.get(key, np.nan) for key in FIGURES}
        variables.append(row | {"description": each.description})
        if each.counted:
            frequencies += [
                {"variable": name, "level": each.spelt(at), "count": int(n), "share": share}
                for at, (n, share) in enumerate(zip(each.counts, each.shares, strict=True))
            ]
    return {"variables": columns_of(variables), "frequencies": columns_of(frequencies)}


def _model(
    written: Formula, source: Source, spec: Spec, summaries: _Summaries
) -> tuple[Formula, Model | None, list[str]]:
    """Faulty columns, and categories that cannot be fitted, stop a model but not a description."""
    faulty = {Name(name) for name, each in summaries.items() if each.kind == "faulty"}
    if written.outcome is not None and not faulty.isdisjoint(map(Name, names_in(written.outcome))):
        return replace(written, outcome=None), None, ["No model is counted: its outcome is faulty."]
    sound = tuple(term for term in written.terms if faulty.isdisjoint(term.parts))
    notes = [
        f"The model leaves out {term.name}, until its faulty column is mended."
        for term in written.terms
        if term not in sound
    ]
    written = replace(written, terms=sound)
    if written.outcome is None and not sound:
        return written, None, notes
    try:
        return written, fit_formula(spec, written, source), notes
    except InputError as error:
        if written.outcome is None or not has_many_levels(written.outcome, source):
            raise
        return written, None, [*notes, f"No model is counted. {error}"]


def _coding(summaries: _Summaries, model: Model | None) -> Columns:
    """Each level with its dummy column. A model takes its levels from its own rows."""
    if model:
        design = model.design
        dummies = {each.cell: each.name for each in design.columns if not each.powers}
        found = [
            (factor.title, level, dummies.get(frozenset({(factor, at)})), not at)
            for factor in design.factors.values()
            for at, level in enumerate(factor.names)
        ]
    else:
        factors = (each for each in summaries.values() if each.kind in ("binary", "categorical"))
        found = [
            (each.name, level, f"{Name(each.name)}{level}" if at else None, not at)
            for each in factors
            for at, level in enumerate(each.labels)
        ]
    keys = ("variable", "level", "column", "reference")
    return columns_of([dict(zip(keys, row, strict=True)) for row in found])


def _capacity(model: Model) -> dict[str, Any]:
    slopes = (len(model.design.fitted) - model.design.formula.intercept) * model.n_equations
    events = model.events
    if model.family.two_valued:
        events = min(events, model.base.summary.weight - events)
    return {
        **absorbed_facts(model),
        "n_coefficients": slopes,
        "rows_per_coefficient": model.n_within / slopes if slopes else np.nan,
        "events_per_coefficient": events / slopes if slopes else np.nan,
    }

"""How every analysis ends: its result, with the model described."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from unknot.analyses.shared.absorbed import absorbed_facts, absorbed_sentences
from unknot.analyses.shared.imputation import imputation_facts, imputation_sentences
from unknot.design.screening import OUTSIDE_SUBSET, ZERO_WEIGHT, missing_as_level
from unknot.models.families.family import Check
from unknot.models.model import Model, Need
from unknot.models.resampling import units
from unknot.notes import Note
from unknot.output.blocks import Block, Blocks, Chart, Heading, Text, pointer, quiet
from unknot.output.data import to_builtins
from unknot.output.finding import Finding
from unknot.output.result import Result, Tables
from unknot.output.tables import Columns
from unknot.output.words import capital, counted, listed

_FEW_CLUSTERS = 30


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(Result):
    """A result that can be passed to another analysis in place of data, to reuse its work."""

    model: Model = field(kw_only=True)


def result(
    kind: str,
    model: Model,
    tables: Mapping[str, Columns],
    findings: list[Finding],
    blocks: Callable[[], Blocks],
    facts: Mapping[str, Any] | None = None,
    charts: Callable[[], Mapping[str, Chart]] = dict,
    inputs: Sequence[Path] = (),
) -> Analysis:
    """`inputs` are any files that were read besides the model's own."""
    all_facts = to_builtins(_model_facts(model) | dict(facts or {}))
    if cautions := few_clusters(model):
        all_facts["cautions"] = cautions + all_facts.get("cautions", [])
    frames = Tables(tables, model.source.pandas)
    paths = (*model.source.files, *inputs)
    return Analysis(kind, all_facts, frames, findings, blocks, paths, model=model, charts=charts)


def columns_of(rows: Sequence[Mapping[str, Any]]) -> Columns:
    return {key: [row[key] for row in rows] for key in rows[0]} if rows else {}


def _model_facts(model: Model) -> dict[str, Any]:
    design = model.design
    facts: dict[str, Any] = {
        "n": model.n,
        "n_dropped": model.source.height - _outside(model) - model.n,
        "missing": dict(_lacking(model).most_common()),
        "formula": design.formula.text,
        "family": model.family.name if design.outcome else None,
        "weights": design.formula.weights,
        "references": {factor.title: factor.names[0] for factor in design.factors.values()},
        "labels": _labels(model),
        "notes": notes_of(model),
        **absorbed_facts(model),
    }
    if model.spec.subset is not None:
        facts |= {"subset": model.spec.subset, "n_outside": _outside(model)}
    if model.has(Need.ESTIMATES):
        facts |= {"errors": model.errors, "cluster": model.spec.cluster, "level": model.spec.level}
    if design.outcome and design.outcome.event is not None:
        facts["event"] = design.outcome.event
    if model.checks(Check.EVENTS):
        facts["n_events"] = model.events
    if model.estimator.iterative:
        facts["converged"] = model.converged
    return facts | imputation_facts(model)


def _labels(model: Model) -> dict[str, str]:
    """The descriptions that an SPSS, Stata or SAS file gives its variables."""
    names = model.design.formula.variables
    found = zip(names, model.source.variables(names), strict=True)
    return {name: variable.label for name, variable in found if variable.label not in ("", name)}


def model_notes(model: Model) -> list[Note | str]:
    formula, source = model.design.formula, model.source
    own = (note for each in source.variables(formula.variables) for note in each.notes)
    return [*source.notes, *own, *formula.notes]


def notes_of(model: Model) -> list[str]:
    return list(map(str, model_notes(model)))


def model_name(model: Model) -> str:
    return f"{model.family.title} model"


def introduction(
    model: Model, title: str = "", verdict: str = "", subject: str = ""
) -> list[Block]:
    """What was analysed: the model, its rows, its event and its reference levels."""
    heading = Heading(headline(model, title, verdict, subject))
    notes = notes_of(model)
    cautions = list(map(Text, few_clusters(model)))
    if len(notes) <= 8:
        return [heading, *quiet(*particulars(model), *notes), *cautions]
    rest = pointer(f"See facts for {len(notes) - 7} more notes.")
    return [heading, *quiet(*particulars(model), *notes[:7]), rest, *cautions]


def headline(model: Model, title: str = "", verdict: str = "", subject: str = "") -> str:
    design = model.design
    if design.outcome and not subject:
        subject = f"{'the ' if title else ''}{model_name(model)} of {design.outcome.title}"
    subject = subject or counted(len(design.formula.terms), "predictor")
    rows = f"{model.n:,} of {counted(model.source.height, 'row')}"
    return f"{capital(f'{title} {subject}'.strip())}: {rows}{verdict or '.'}"


def particulars(model: Model) -> Iterator[str]:
    design = model.design
    if model.origin:
        again = ", fitted again here" if design.outcome else ""
        yield f"The design is that of {model.origin}{again}."
    if design.outcome and design.outcome.factor:
        other, event = design.outcome.factor.names
        countable = model.checks(Check.EVENTS) and not design.formula.weights
        count = f", in {counted(round(model.events), 'row')}" if countable else ""
        yield f"The event is {design.outcome.title} = {event} (against {other}){count}."
    if design.formula.weights:
        yield f"Rows are weighted by {design.formula.weights}."
    if model.spec.robust and model.has(Need.ESTIMATES):
        yield f"Errors, intervals and tests allow for {allowed_for(model)}."
    yield from absorbed_sentences(model)
    if model.unpenalized:
        yield "Estimates, intervals and tests are from Firth's penalized likelihood."
    elif model.spec.profile and model.estimator.iterative:
        yield "Intervals and p-values are from the profile likelihood."
    if (subset := model.spec.subset) is not None:
        yield subset_sentence(subset, model.source.height - _outside(model), model.source.height)
    yield from imputation_sentences(model)
    if _lacking(model):
        yield _left_out(model)
    if labels := _labels(model):
        described = (f"{name} ({label})" for name, label in labels.items())
        yield f"Variables: {listed(described, most=15)}."
    if design.factors:
        levels = (f"{each.title} = {each.names[0]}" for each in design.factors.values())
        yield f"Reference levels: {listed(levels, most=20)}."
    if not model.converged:
        if model.separation is None:
            yield "The fit did not converge, so no estimate is given. Try fewer terms."
        yield "Any VIFs are unweighted, as there is no finite fit to weight them by."


def allowed_for(model: Model) -> str:
    """What robust errors are robust to, and their kind."""
    if cluster := model.spec.cluster:
        return (
            f"correlation within {_cluster_count(model):,} clusters of {cluster} ({model.errors})"
        )
    return f"unequal variance ({model.errors})"


def few_clusters(model: Model) -> list[str]:
    if not model.clusters or (model.design.outcome and model.fits_perfectly()):
        return []
    if (count := _cluster_count(model)) >= _FEW_CLUSTERS:
        return []
    return [f"With only {count} clusters, the errors may well be too small."]


def _cluster_count(model: Model) -> int:
    return model.remember("cluster count", lambda: int(units(model).sum()))


def unit_name(model: Model) -> str:
    """What the model takes to be independent."""
    return "clusters" if model.clusters else "rows"


def subset_sentence(subset: str, inside: int, height: int) -> str:
    return f"The subset {subset} has {inside:,} of the {counted(height, 'row')}."


def _outside(model: Model) -> int:
    return 0 if model.spec.subset is None else model.missing[OUTSIDE_SUBSET]


def _lacking(model: Model) -> Counter[str]:
    """Why rows of the subset are left out."""
    return model.missing - Counter({OUTSIDE_SUBSET: _outside(model)})


def _left_out(model: Model) -> str:
    missing = _lacking(model)
    causes = (
        f"{count:,} with a weight of zero" if name == ZERO_WEIGHT else f"{count:,} without {name}"
        for name, count in missing.most_common()
    )
    lost = model.source.height - _outside(model) - model.n
    overlap = "; some rows count more than once" if missing.total() > lost else ""
    way_out = missing_as_level(model.source, missing) if lost >= model.n else ""
    return f"Left out: {counted(lost, 'row')} ({listed(causes, most=6)}{overlap}).{way_out}"


def callouts(findings: Sequence[Finding]) -> list[Block]:
    """A few findings in full. Of many, the first in full and then a line for each of the next."""
    if len(findings) <= 6:
        return [finding.callout() for finding in findings]
    return [
        *(finding.callout() for finding in findings[:3]),
        *(Text(f"{each.severity.upper()}  {each.headline}") for each in findings[3:11]),
        pointer(f"All {len(findings):,} are given in full in .findings, and by --format json."),
    ]

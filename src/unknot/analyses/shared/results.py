"""How every analysis ends: its result, with the model described."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from unknot.analyses.shared.absorbed import absorbed_facts, absorbed_sentences
from unknot.analyses.shared.cautions import cautions
from unknot.analyses.shared.imputation import imputation_facts, imputation_sentences
from unknot.analyses.shared.outcome import outcome_facts, outcome_sentences
from unknot.audience import weight_type
from unknot.data.formats.spss_weight import SPSS_WEIGHT
from unknot.data.source import Source
from unknot.design.screening import OUTSIDE_SUBSET, ZERO_WEIGHT, missing_as_level
from unknot.formula.syntax import names_in
from unknot.inference.description import allowed_for
from unknot.inference.kinds import infer
from unknot.models.families.family import Check
from unknot.models.model import Model, Need
from unknot.models.nesting import same_effects
from unknot.models.options import FREQUENCY, HAC, PRECISION, SAMPLING
from unknot.models.spec import Spec
from unknot.notes import Note
from unknot.output.blocks import Block, Blocks, Chart, Heading, Text, pointer, quiet
from unknot.output.data import to_builtins
from unknot.output.finding import Finding
from unknot.output.result import Result, Tables
from unknot.output.tables import Columns
from unknot.output.words import capital, counted, listed

_FEW_UNITS = 10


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
    if model.spec.robust:
        all_facts["cautions"] = [*dict.fromkeys(cautions(model) + all_facts.get("cautions", []))]
    frames = Tables(tables, model.source.pandas)
    paths = (*model.source.files, *inputs)
    return Analysis(kind, all_facts, frames, findings, blocks, paths, model=model, charts=charts)


def columns_of(rows: Sequence[Mapping[str, Any]]) -> Columns:
    return {key: [row[key] for row in rows] for key in rows[0]} if rows else {}


def _model_facts(model: Model) -> dict[str, Any]:
    design = model.design
    facts: dict[str, Any] = {
        "n": model.n,
        "n_dropped": _lost(model),
        "missing": dict(_missing(model).most_common()),
        "formula": design.formula.text,
        "family": (model.family.name or None) if model.described_outcome else None,
        "weights": model.spec.weights or design.formula.weights,
        "references": {factor.title: factor.names[0] for factor in design.factors.values()},
        "labels": _labels(model),
        "notes": notes_of(model),
        **absorbed_facts(model),
    }
    if model.spec.weight_type or model.survey:
        facts["weight_type"] = model.spec.weight_type or SAMPLING
    if model.survey:
        facts["strata"] = model.spec.strata
    if model.survey and model.has(Need.ESTIMATES):
        facts["design_df"] = infer(model).covariance.design_df
    if model.spec.subset is not None:
        facts |= {"subset": model.spec.subset, "n_outside": _outside(model)}
    if model.has(Need.ESTIMATES):
        facts |= {"errors": model.errors, "level": model.spec.level}
        facts["cluster"] = model.spec.options.get("cluster")
    if model.spec.time:
        facts["time"] = model.spec.time
    if model.spec.errors == HAC and model.has(Need.ESTIMATES):
        facts["lags"] = infer(model).covariance.lags
    facts |= outcome_facts(model)
    if model.checks(Check.EVENTS) or (model.given_outcome and model.given_outcome.survival):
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
    return [*source_notes(model.spec, source), *own, *formula.notes]


def source_notes(spec: Spec, source: Source) -> list[Note | str]:
    """A file's own weight needs no mention once weights are given."""
    settled = {SPSS_WEIGHT} if spec.weights else set()
    return [note for note in source.notes if isinstance(note, str) or note.code not in settled]


def notes_of(model: Model) -> list[str]:
    return list(map(str, model_notes(model)))


def model_name(model: Model) -> str:
    return f"{model.family.title} model"


def introduction(
    model: Model,
    title: str = "",
    verdict: str = "",
    subject: str = "",
    others: Sequence[Model] = (),
) -> list[Block]:
    """What was analysed: the model, its rows, its event and its reference levels.

    `others` are shown beside it, on the same rows and under the same spec.
    """
    heading = Heading(headline(model, title, verdict, subject))
    notes = list(dict.fromkeys(note for each in (model, *others) for note in notes_of(each)))
    warnings = list(map(Text, cautions(model, *others)))
    if len(notes) <= 8:
        return [heading, *quiet(*particulars(model, others), *notes), *warnings]
    rest = pointer(f"See facts for {len(notes) - 7} more notes.")
    return [heading, *quiet(*particulars(model, others), *notes[:7]), rest, *warnings]


def headline(model: Model, title: str = "", verdict: str = "", subject: str = "") -> str:
    design = model.design
    if (outcome := model.described_outcome) and not subject:
        subject = f"{'the ' if title else ''}{model_name(model)} of {outcome.title}"
    subject = subject or counted(len(design.formula.terms), "predictor")
    rows = f"{model.n:,} of {counted(model.tally.total, 'row')}"
    return f"{capital(f'{title} {subject}'.strip())}: {rows}{verdict or '.'}"


def particulars(model: Model, others: Sequence[Model] = ()) -> Iterator[str]:
    design = model.design
    if model.origin:
        again = ", fitted again here" if design.outcome else ""
        yield f"The design is that of {model.origin}{again}."
    yield from outcome_sentences(model)
    if model.spec.weight_type and model.spec.weights and not model.origin:
        if not (model.survey and model.has(Need.ESTIMATES)):  # The next sentence then says it.
            yield weighting(model.spec)
    elif design.formula.weights:
        yield f"Rows are weighted by {design.formula.weights}."
    if model.spec.robust and model.has(Need.ESTIMATES):
        yield f"Errors, intervals and tests allow for {allowed_for(model, others)}."
    if model.survey and model.has(Need.ESTIMATES) and (found := infer(model).covariance).df:
        tests = "" if others or model.completed else f"; the model's t and F have {found.df:,}"
        yield f"The design has {found.design_df:,} df in the rows used{tests}."
        yield from _unnamed_design(model.spec, found.design_df or 0)
    if all(same_effects(model, each) for each in others):
        yield from absorbed_sentences(model)
    if model.unpenalized:
        yield "Estimates, intervals and tests are from Firth's penalized likelihood."
    elif model.spec.profile and model.estimator.iterative:
        yield "Intervals and p-values are from the profile likelihood."
    if (subset := model.spec.subset) is not None:
        yield subset_sentence(subset, model.tally.total - _outside(model), model.tally.total)
    yield from imputation_sentences(model)
    if _missing(model):
        yield _left_out(model)
    if labels := {key: one for each in (model, *others) for key, one in _labels(each).items()}:
        described = (f"{name} ({label})" for name, label in labels.items())
        yield f"Variables: {listed(described, most=15)}."
    if factors := {
        key: one for each in (model, *others) for key, one in each.design.factors.items()
    }:
        levels = (f"{each.title} = {each.names[0]}" for each in factors.values())
        yield f"Reference levels: {listed(levels, most=20)}."
    if not (model.converged or others):
        if model.separation is None:
            yield "The fit did not converge, so no estimate is given."
        yield "Any VIFs are unweighted, as there is no finite fit to weight them by."


def _unnamed_design(spec: Spec, df: int) -> Iterator[str]:
    """Many surveys number their two or three units afresh in each stratum."""
    if spec.cluster is None:
        yield "Each row is taken as a sampling unit. If groups were drawn, name them in cluster."
    elif spec.strata is None and df < _FEW_UNITS:
        yield f"If {spec.cluster} is numbered afresh in each stratum, name the strata in strata."


def weighting(spec: Spec) -> str:
    """Which type of weights was taken."""
    name = spec.weights
    if spec.weight_type == PRECISION:
        others = f"{weight_type()} can say frequency or sampling"
        return f"Rows are weighted by {name}, taken as precision weights, as in R's lm ({others})."
    if spec.weight_type != FREQUENCY:
        return f"Rows are weighted by {name}, taken as a survey's sampling weights."
    return (
        f"Each row counts as many times as {name} says (frequency weights), so the counts of rows "
        "here are of cases. Row numbers are those of the data."
    )


def subset_sentence(subset: str, inside: int, height: int) -> str:
    return f"The subset {subset} has {inside:,} of the {counted(height, 'row')}."


def _outside(model: Model) -> int:
    return 0 if model.spec.subset is None else model.tally.missing[OUTSIDE_SUBSET]


def _lost(model: Model) -> int:
    return model.tally.total - _outside(model) - model.n


def _missing(model: Model) -> Counter[str]:
    """Why rows of the subset are left out."""
    return model.tally.missing - Counter({OUTSIDE_SUBSET: _outside(model)})


def _left_out(model: Model) -> str:
    missing = _missing(model)
    causes = (
        f"{count:,} with a weight of zero" if name == ZERO_WEIGHT else f"{count:,} without {name}"
        for name, count in missing.most_common()
    )
    lost = _lost(model)
    overlap = "; a row can lack several" if missing.total() > lost else ""
    predictors = names_in(*model.design.formula.parts)
    of_predictors = Counter({name: n for name, n in missing.items() if name in predictors})
    way_out = missing_as_level(model.source, of_predictors) if lost >= model.n else ""
    return f"Left out: {counted(lost, 'row')} ({listed(causes, most=6)}{overlap}).{way_out}"


def callouts(findings: Sequence[Finding]) -> list[Block]:
    """A few findings in full. Of many, the first in full and then a line for each of the next."""
    if len(findings) <= 6:
        return [finding.callout() for finding in findings]
    return [
        *(finding.callout() for finding in findings[:3]),
        *(Text(f"{each.severity.upper()}  {each.headline}") for each in findings[3:11]),
        pointer(
            f"All {len(findings):,} are given in full in .findings, and by --format json.",
            "The Excel download has them all.",
        ),
    ]

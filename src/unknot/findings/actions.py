"""The next step, under the model's own options and the user's question."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace

from unknot.findings.case import Case
from unknot.findings.thresholds import Thresholds
from unknot.formula.syntax import Name
from unknot.formula.terms import Formula
from unknot.models.model import Model, Need
from unknot.output.action import Action, DataFile


def action(
    model: Model,
    analysis: str,
    formula: str | None = None,
    options: Mapping[str, object] | None = None,
) -> Action | None:
    """An analysis of the model, or of another formula, on the same data and under the same spec."""
    source, options = model.source, options or {}
    if not model.has(Need.FORMULA):
        possible = model.has(Need.OUTCOME) or analysis in ("vif", "dependencies")
        return Action(analysis, "model", None, options) if possible and not formula else None
    in_memory = "df" if source.has_rows else f"uk.matrix(df, n={source.height})"
    data = DataFile(source.path, source.flags) if source.path else in_memory
    formula = formula or model.design.formula.text
    return Action(analysis, data, formula, {**model.spec.options, **options})


def command(
    model: Model,
    analysis: str,
    formula: str | None = None,
    options: Mapping[str, object] | None = None,
) -> str:  # TRANSITIONAL
    return str(action(model, analysis, formula, options) or "")


def recheck(case: Case, formula: str) -> str:
    """`check` of another formula, asked the same question so that severities stay comparable."""
    model = case.model
    if model.origin or not (case.exposure or case.keep or case.baseline):
        return command(model, "check", formula, question(case, case.design.formula))
    written = model.spec.formula(formula, model.source)
    return command(model, "check", formula, question(case, written))


def question(case: Case, formula: Formula) -> dict[str, object]:
    """The options that state the user's question, less those that a formula has no place for."""
    own, usual = case.design.formula, asdict(Thresholds())

    def named(terms: frozenset[int]) -> list[str]:
        wanted = {frozenset(own.terms[at].parts) for at in terms}
        return [term.name for term in formula.terms if frozenset(term.parts) in wanted]

    change = formula.outcome == own.outcome and Name(case.baseline or "") in formula.parts
    return {
        "goal": None if case.goal == "explain" else case.goal,
        "exposure": named(case.exposure) if case.exposure else None,
        "keep": named(case.keep) if case.keep else None,
        "baseline": case.baseline if change or formula is own else None,
        "thresholds": {k: value for k, value in asdict(case.limits).items() if value != usual[k]},
    }


def formula_without(model: Model, terms: Iterable[int]) -> str:
    """The formula less some terms and their higher-order relatives, in the shorter spelling."""
    formula, gone = model.design.formula, model.design.hierarchy.with_higher(terms)
    subtracted = formula.text + "".join(f" - {formula.terms[term].name}" for term in gone)
    rest = tuple(term for at, term in enumerate(formula.terms) if at not in gone)
    if any(term.stata for term in rest):
        return subtracted
    return min(str(replace(formula, terms=rest)), subtracted, key=len)

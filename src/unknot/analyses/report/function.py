"""The whole analysis as one document, for a reader who has no Python."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Unpack

from unknot.analyses.check.function import Goal, case_of
from unknot.analyses.prune.function import Pruned
from unknot.analyses.remedies.function import remedies
from unknot.analyses.report.appendix import appendix
from unknot.analyses.report.body import body
from unknot.analyses.report.comparisons import in_bases
from unknot.analyses.report.flow import flow_table
from unknot.analyses.report.methods import methods
from unknot.analyses.report.naming import in_a_list, outcome_name
from unknot.analyses.report.opening import opening
from unknot.analyses.report.paper import Paper, compose
from unknot.analyses.report.pictures import curve_chart, forest_chart
from unknot.analyses.report.study import conduct
from unknot.analyses.select.function import Selected
from unknot.analyses.shared.labels import labelling
from unknot.analyses.shared.naming import Names, several, terms_named
from unknot.analyses.shared.obtain import obtain
from unknot.analyses.shared.results import Analysis, result
from unknot.analyses.shrinkage.results import Shrunk
from unknot.audience import without_code
from unknot.errors import InputError
from unknot.findings.thresholds import thresholds_from
from unknot.models.model import Model, Need
from unknot.models.options import ModelOptions
from unknot.output.blocks import Blocks, Chart, Heading
from unknot.output.tables import Columns

_TABLES = {
    "fit": ["coefficients", "thresholds"],
    "check": ["coefficients", "crude", "vif"],
    "describe": ["variables", "frequencies", "coding"],
    "correlations": ["pairs"],
    "belsley": ["condition"],
    "residuals": ["tests", "influential", "calibration", "proportionality", "periods", "cuts"],
}
"""Named one by one, so that no table with a line for every row gets in."""
_MOST_IN_TITLE = 3


@dataclass(frozen=True, eq=False, repr=False)
class Report(Analysis):
    def _encoded(self, format: str, plot: str | None) -> bytes:
        if format == "pdf" and plot is None:
            raise InputError(
                "A .pdf holds one picture, which plot must name. For the whole report, save it "
                "as .html or .docx and print that to PDF."
            )
        return super()._encoded(format, plot)


def report(
    data: Any,
    formula: str | None = None,
    *,
    goal: Goal = "explain",
    exposure: Names = None,
    keep: Names = None,
    baseline: str | None = None,
    thresholds: Mapping[str, float] | None = None,
    by: str | None = None,
    labels: Mapping[str, str] | None = None,
    per: Mapping[str, float] | None = None,
    **options: Unpack[ModelOptions],
) -> Report:
    """What would a co-author or a reviewer need to see?

    The result in a few sentences, the findings, a count of the rows, Table 1, Table 2, a picture
    and a methods paragraph, with the diagnostics as an appendix. Save it as .docx, .html, .tex or
    .md, or its tables as .xlsx.

    Args:
        goal: "explain" to interpret effects, or "predict".
        exposure: The predictors whose effects are the question.
        keep: Predictors that advice must never drop.
        baseline: The predictor that the outcome is a change from (follow-up less baseline).
        thresholds: Changes to the thresholds that findings judge by, such as vif=10.
        by: The groups of Table 1, if not the levels of the exposure or of the outcome.
        labels: What the report calls a variable, as in age="Age, years".
        per: The unit that a number's effect is given per, as in age=10.

    Example:
        >>> import unknot as uk
        >>> found = uk.report(uk.example(), "CAL_followup ~ group + CAL")
        >>> found.facts["methods"].split(". ")[0]
        'We modelled CAL_followup by linear regression (least squares) on group and CAL'
    """
    limits = thresholds_from(thresholds)
    model = obtain(data, formula, options)
    case = case_of(model, goal, exposure, keep, baseline, limits)
    design = model.design
    named = labelling(
        model.source, design.formula.variables, labels, per, [design], in_bases(design)
    )
    remedy = partial(
        remedies,
        goal=goal,
        exposure=exposure,
        keep=keep,
        baseline=baseline,
        thresholds=thresholds,
        # Cross-validation takes most of the time of `remedies`, and decides nothing about effects.
        folds=None if goal == "predict" else 0,
    )
    study = conduct(case, _exposures(model, exposure), remedy)
    if isinstance(data, Shrunk):
        study.left_out.append(f"This report is of the model before {data.kind} shrank it.")
    is_chosen = isinstance(data, Selected | Pruned) and model.spec == data.model.spec
    paper = compose(study, named, by, data if is_chosen else study.checked)
    with without_code():
        said, paragraphs = opening(paper), methods(paper)
    notes = study.notes(note for found in study.found.values() for note in found.facts["notes"])
    answer = [*said.result, *said.caveats]
    facts = study.checked.facts | {
        "answer": answer,
        "notes": notes,
        "methods": " ".join(paragraphs),
    }

    def blocks() -> Blocks:
        with without_code():
            return [Heading(_title(paper), 1), body(paper, said, paragraphs), appendix(paper)]

    inputs = data.inputs if isinstance(data, Analysis) else ()
    charts = partial(_charts, paper)
    made = result("report", model, _tables(paper), study.findings, blocks, facts, charts, inputs)
    return Report(**vars(made))


def _exposures(model: Model, given: Names) -> list[str]:
    """A variable stands for itself, whatever it is multiplied by, and a term for its variables."""
    design, found = model.design, []
    for each in several(given):
        names = design.variables_of(terms_named(model, each, "exposure", exactly=True))
        name = model.source.match(str(each).strip("`"))
        found += [name] if name and name in names else names
    return list(dict.fromkeys(found))


def _title(paper: Paper) -> str:
    model, named, exposures = paper.model, paper.named, paper.study.exposures
    if not model.has(Need.ESTIMATES):
        return "Collinearity report"
    outcome = outcome_name(model, named)
    if paper.study.case.goal == "predict":
        return f"A model to predict {outcome}"
    if 0 < len(exposures) <= _MOST_IN_TITLE:
        return f"Association of {in_a_list(map(named.in_prose.variable, exposures))} with {outcome}"
    return f"Factors associated with {outcome}"


def _tables(paper: Paper) -> dict[str, Columns]:
    study = paper.study
    tables: dict[str, Columns] = {}
    results = study.found | {"check": study.checked}
    for analysis, names in _TABLES.items():
        held = results[analysis].tables.columns if analysis in results else {}
        tables |= {name: held[name] for name in names if name in held and name not in tables}
    for count, each in enumerate(paper.interactions, 1):
        ending = "" if count == 1 else f"_{count}"
        tables |= {name + ending: table for name, table in each.tables.items()}
    if found := study.found.get("remedies"):
        compared = found.tables.columns["remedies"]
        tables["remedies"] = {key: values for key, values in compared.items() if key != "call"}
    tables["flow"] = flow_table(paper.model, paper.named)
    tables |= paper.one.tables if paper.one else {}
    tables |= paper.survival.tables if paper.survival else {}
    if paper.two and (figures := paper.two.figures()):
        tables["associations"] = figures
    if paper.standardized:
        tables |= {"means": paper.standardized.means, "average": paper.standardized.comparisons}
    if paper.validation:
        tables["validation"] = paper.validation.tables.columns["validation"]
    return tables


def _charts(paper: Paper) -> dict[str, Chart]:
    """Every picture of every analysis, shown or not. The first to have a name keeps it."""
    study = paper.study
    charts: dict[str, Chart] = {}
    if paper.validation:
        charts |= paper.validation.charts()
    if two := paper.two:
        curves = (curve_chart(two, each) for each in two.effects.entries if each.curved)
        own = {"forest": forest_chart(two), "curve": next(curves, None)}
        charts |= {name: chart for name, chart in own.items() if chart}
    if paper.survival:
        charts["survival"] = paper.survival.chart
    for found in (study.checked, *study.found.values()):
        for name, chart in found.charts().items():
            charts.setdefault("remedies" if found.kind == "remedies" else name, chart)
    return charts | (paper.interactions[0].charts() if paper.interactions else {})

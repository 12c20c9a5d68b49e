"""The whole analysis as one document, for a reader who has no Python."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Unpack

from unknot.analyses.check.function import Goal, case_of
from unknot.analyses.remedies.function import remedies
from unknot.analyses.report.methods import methods
from unknot.analyses.report.sections import report_sections
from unknot.analyses.report.study import Study, conduct
from unknot.analyses.shared.naming import Names, terms_named
from unknot.analyses.shared.obtain import obtain
from unknot.analyses.shared.results import Analysis, result
from unknot.errors import InputError
from unknot.findings.thresholds import thresholds_from
from unknot.models.model import Model, Need
from unknot.models.options import ModelOptions
from unknot.output.blocks import Blocks, Chart, Heading
from unknot.output.tables import Columns

_TABLES = {
    "fit": ["coefficients", "thresholds"],
    "check": ["coefficients", "crude", "vif"],
    "describe": ["variables", "frequencies", "coding", "survival"],
    "correlations": ["pairs"],
    "belsley": ["condition"],
    "residuals": ["tests", "influential", "calibration", "proportionality", "periods", "cuts"],
}
"""Named one by one, so that no table with a line for every row gets in."""
_LONGEST_FORMULA = 400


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
    **options: Unpack[ModelOptions],
) -> Report:
    """What would a co-author or a reviewer need to see?

    The findings, the data, the model and its diagnostics, with pictures and a methods paragraph.
    Save it as .html, .docx or .md, or its tables as .xlsx. A section with nothing to say is left
    out, so a sound model gives a short report.

    Args:
        goal: "explain" to interpret effects, or "predict".
        exposure: The predictors whose effects are the question.
        keep: Predictors that advice must never drop.
        baseline: The predictor that the outcome is a change from (follow-up less baseline).
        thresholds: Changes to the thresholds that findings judge by, such as vif=10.

    Example:
        >>> import unknot as uk
        >>> found = uk.report(uk.example(), "CAL_followup ~ group + CAL")
        >>> found.facts["methods"].split(". ")[0]
        'We modelled CAL_followup by linear regression (least squares) on group and CAL'
    """
    limits = thresholds_from(thresholds)
    model = obtain(data, formula, options)
    case = case_of(model, goal, exposure, keep, baseline, limits)
    exposures = model.design.variables_of(terms_named(model, exposure, "exposure", exactly=True))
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
    study = conduct(case, list(exposures), remedy)
    paragraph = methods(study)
    notes = study.notes(note for found in study.found.values() for note in found.facts["notes"])
    facts = study.checked.facts | {"notes": notes, "methods": paragraph}

    def blocks() -> Blocks:
        return [_title(model), report_sections(study, paragraph)]

    inputs = data.inputs if isinstance(data, Analysis) else ()
    charts = partial(_charts, study)
    made = result("report", model, _tables(study), study.findings, blocks, facts, charts, inputs)
    return Report(**vars(made))


def _title(model: Model) -> Blocks:
    if not (outcome := model.design.outcome):
        return [Heading("Collinearity report", level=1)]
    formula = model.design.formula.text
    shown = model.has(Need.FORMULA) and len(formula) <= _LONGEST_FORMULA
    title = Heading(f"Regression report: {outcome.title}", level=1)
    return [title, f"Formula: {formula}" if shown else None]


def _tables(study: Study) -> dict[str, Columns]:
    tables: dict[str, Columns] = {}
    results = study.found | {"check": study.checked}
    for analysis, names in _TABLES.items():
        held = results[analysis].tables.columns if analysis in results else {}
        tables |= {name: held[name] for name in names if name in held and name not in tables}
    simple = (each.tables.columns for each in study.simple_effects if "effects" in each.tables)
    for count, held in enumerate(simple, 1):
        ending = "" if count == 1 else f"_{count}"
        tables |= {name + ending: held[name] for name in ("effects", "joint") if name in held}
    if found := study.found.get("remedies"):
        compared = found.tables.columns["remedies"]
        tables["remedies"] = {key: values for key, values in compared.items() if key != "call"}
    return tables


def _charts(study: Study) -> dict[str, Chart]:
    """Every picture of every analysis, shown or not. The first to have a name keeps it."""
    charts: dict[str, Chart] = {}
    for found in (study.checked, *study.found.values(), *study.simple_effects[:1]):
        for name, chart in found.charts().items():
            charts.setdefault("remedies" if found.kind == "remedies" else name, chart)
    return charts

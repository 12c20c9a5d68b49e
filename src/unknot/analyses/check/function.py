"""The main job: a diagnosis of the model."""

from collections.abc import Mapping
from typing import Any, Literal, Unpack

from unknot.analyses.check.answer import answer
from unknot.analyses.check.pictures import ellipse_chart, forest_chart, group_chart
from unknot.analyses.check.text import coverage, crude_by_column, overview, verdict
from unknot.analyses.commonality.pictures import venn_of_two
from unknot.analyses.fit.function import coefficient_table
from unknot.analyses.shared.by_column import by_equation
from unknot.analyses.shared.collinearity_pictures import vif_chart
from unknot.analyses.shared.naming import Names, terms_named
from unknot.analyses.shared.obtain import obtain
from unknot.analyses.shared.results import Analysis, callouts, introduction, result
from unknot.analyses.vif import vif_table
from unknot.collinearity.identities.stored_powers import with_stored_powers
from unknot.findings.case import Case
from unknot.findings.ranking import Diagnosis, diagnose
from unknot.findings.thresholds import Thresholds, thresholds_from
from unknot.inference.statistics import fit_statistics
from unknot.models.model import Model, Need
from unknot.models.options import ModelOptions
from unknot.output.blocks import Blocks, Chart, Text
from unknot.output.tables import Columns

Goal = Literal["explain", "predict"]


def check(
    data: Any,
    formula: str | None = None,
    *,
    goal: Goal = "explain",
    exposure: Names = None,
    keep: Names = None,
    baseline: str | None = None,
    thresholds: Mapping[str, float] | None = None,
    **options: Unpack[ModelOptions],
) -> Analysis:
    """Which predictors are collinear, what does that cost, and what can be done?

    Fits the model and gives one finding for each cause of trouble, the most serious first, with
    its evidence and advice. With no formula, every column is a predictor.

    Args:
        goal: "explain" to interpret effects, or "predict".
        exposure: The predictors whose effects are the question.
        keep: Predictors that advice must never drop.
        baseline: The predictor that the outcome is a change from (follow-up less baseline).
        thresholds: Changes to the thresholds that findings judge by, such as vif=10.

    Example:
        >>> import unknot as uk
        >>> found = uk.check(uk.example(), "CAL_change ~ CAL + PPD + GMP + age")
        >>> found.findings[0].headline
        'CAL = PPD + GMP in every row.'
    """
    limits = thresholds_from(thresholds)
    model = obtain(data, formula, options)
    case = case_of(model, goal, exposure, keep, baseline, limits)
    return check_case(case, diagnose(case))


def case_of(
    model: Model, goal: str, exposure: Names, keep: Names, baseline: str | None, limits: Thresholds
) -> Case:
    if baseline is not None:
        baseline = model.design.variables_of(terms_named(model, baseline, "baseline", True))[0]
    model = with_stored_powers(model)
    exposed = frozenset(terms_named(model, exposure, "exposure"))
    return Case(model, goal, exposed, frozenset(terms_named(model, keep, "keep")), baseline, limits)


def check_case(case: Case, diagnosis: Diagnosis, answered: bool = True) -> Analysis:
    model = case.model
    findings = diagnosis.findings
    tables: dict[str, Columns] = {"vif": vif_table(model, case.inflation)}
    facts: dict[str, Any] = {
        "goal": case.goal,
        "fine": diagnosis.fine,
        "other_signs": [str(each) for each in diagnosis.signs],
        "inconclusive": diagnosis.inconclusive,
        "not_checked": diagnosis.not_checked,
    }
    if answered and (sentences := answer(case, diagnosis)):
        facts["answer"] = sentences
    if model.has(Need.OUTCOME):
        tables["coefficients"] = coefficient_table(model)
        asked = {each.model: each for each in case.equations}
        tables["crude"] = by_equation(model, lambda equation: _crude_table(asked[equation]))
        facts |= fit_statistics(model)
    elif model.has(Need.ESTIMATES):
        slopes = {key: values[1:] for key, values in case.coefficients.items()}
        tables["coefficients"] = {"name": [each.name for each in model.design.columns[1:]]} | slopes

    def blocks() -> Blocks:
        title = "The model" if model.has(Need.ESTIMATES) else "The predictors"
        if case.overdispersed or any(each.refit or each.robust for each in diagnosis.evidence):
            title = "The model as fitted, uncorrected"
        opening = introduction(model, verdict=verdict(model, diagnosis))
        small_print = [each for each in opening if isinstance(each, Text) and each.quiet]
        return [
            [each for each in opening if each not in small_print],
            facts.get("answer"),
            callouts(findings),
            overview(case, title),
            small_print,
            coverage(facts),
        ]

    def charts() -> dict[str, Chart]:
        overlap = vif_chart(case) | group_chart(case, findings)
        return overlap | forest_chart(case) | ellipse_chart(case, findings) | venn_of_two(case)

    return result("check", model, tables, findings, blocks, facts, charts)


def _crude_table(case: Case) -> Columns:
    """Each unadjusted main effect, beside its adjusted estimate, on the same rows."""
    design = case.design
    columns = design.columns_of(case.crude)
    return {
        "term": [design.formula.terms[design.columns[at].term].name for at in columns],
        "name": [design.columns[at].name for at in columns],
        **{key: values[columns] for key, values in crude_by_column(case).items()},
        **{f"adjusted_{key}": values[columns] for key, values in case.coefficients.items()},
    }

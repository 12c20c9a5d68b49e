"""The main job: a diagnosis of the model."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from unknot.analyses.common import Analysis, callouts, introduction, obtain, result
from unknot.analyses.fit import coefficient_table
from unknot.analyses.naming import Names, terms_named
from unknot.analyses.pictures.collinearity import vif_chart
from unknot.analyses.pictures.estimates import crude_and_adjusted
from unknot.analyses.pictures.shares import venn_of_two
from unknot.analyses.pictures.tangles import ellipse_chart, tangle_chart
from unknot.analyses.vif import vif_table
from unknot.errors import InputError, nearest
from unknot.findings.case import Case
from unknot.findings.rules import diagnose
from unknot.findings.thresholds import thresholds_from
from unknot.models.inference import fit_statistics, wald
from unknot.output.blocks import Block, Chart, Columns, Heading, Table, Text
from unknot.output.words import capital, counted, listed, share

GOALS = ("explain", "predict")
_SHOWN = 20


def check(
    data: Any,
    formula: str | None = None,
    *,
    family: str | None = None,
    weights: str | None = None,
    goal: str = "explain",
    exposure: Names = None,
    keep: Names = None,
    baseline: str | None = None,
    thresholds: Mapping[str, float] | None = None,
) -> Analysis:
    """Which predictors are tangled, what does that cost, and what can be done?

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
    check_goal(goal)
    limits = thresholds_from(thresholds)
    model = obtain(data, formula, family, weights)
    if baseline is not None:
        baseline = model.design.variables_of(terms_named(model, baseline, "baseline", True))[0]
    exposed, kept = terms_named(model, exposure, "exposure"), terms_named(model, keep, "keep")
    case = Case(model, goal, frozenset(exposed), frozenset(kept), baseline, limits)
    diagnosis = diagnose(case)
    findings, fine, skipped = diagnosis.findings, diagnosis.fine, diagnosis.not_checked
    tables: dict[str, Columns] = {"vif": vif_table(model, case.inflation)}
    facts: dict[str, Any] = {"goal": goal, "fine": fine, "not_checked": skipped}
    verdict = "."
    if model.borrowed:
        slopes = {key: values[1:] for key, values in case.coefficients.items()}
        tables["coefficients"] = {"name": [each.name for each in model.design.columns[1:]]} | slopes
    if model.design.outcome:
        tables["coefficients"] = coefficient_table(model, case.coefficients)
        tables["crude"] = _crude_table(case)
        facts |= fit_statistics(model)
        verdict = "." if model.generalized else f", R² {share(facts['r2'])}."
    count = counted(len(findings), "finding", words=True) if findings else "nothing to report"

    def blocks() -> list[Block]:
        said = [*introduction(model, verdict=f"{verdict} {capital(count)}."), *callouts(findings)]
        said += _overview(case)
        if fine:
            said.append(Text(f"Checked and fine: {listed(fine, most=20)}.", quiet=True))
        return said + [Text(f"Not checked: {each}.", quiet=True) for each in skipped]

    def charts() -> dict[str, Chart]:
        overlap = vif_chart(case) | tangle_chart(case, findings)
        return (
            overlap | crude_and_adjusted(case) | ellipse_chart(case, findings) | venn_of_two(case)
        )

    return result("check", model, tables, findings, blocks, facts, charts)


def check_goal(goal: str) -> None:
    if goal not in GOALS:
        raise InputError(f"There is no goal '{goal}'. {nearest(str(goal), GOALS)}")


def _crude_table(case: Case) -> Columns:
    """Each main effect alone, beside its adjusted estimate, on the same rows."""
    design = case.design
    columns = design.columns_of(case.crude)
    pieces = [wald(each.estimates, each.errors, each.df) for each in case.crude.values()]
    table: dict[str, Any] = {
        "term": [design.formula.terms[design.columns[at].term].name for at in columns],
        "name": [design.columns[at].name for at in columns],
    }
    table |= {
        key: np.concatenate([[], *(each[key] for each in pieces)]) for key in case.coefficients
    }
    return table | {f"adjusted_{key}": values[columns] for key, values in case.coefficients.items()}


def _overview(case: Case) -> list[Block]:
    """One table of the model and its VIFs: in full, or its most inflated terms."""
    design, measured = case.design, case.inflation
    terms = list(range(len(design.spans)))
    title = "The model" if case.model.has_effects else "The predictors"
    if len(design.columns) > _SHOWN + 10:
        terms.sort(
            key=lambda term: (term not in case.exposure, -np.nan_to_num(measured.worst[term]))
        )
        terms = terms[: _SHOWN // 2]
        title += f": the {len(terms)} most inflated of {len(design.spans):,} terms"
    vifs = {"vif": measured.vif}
    if not np.allclose(measured.essential, measured.vif, 1e-6, equal_nan=True):
        vifs["essential_vif"] = measured.essential
    if not case.model.has_effects:
        table: dict[str, Any] = {"label": [design.labels[term] for term in terms]}
        table |= {key: values[terms] for key, values in vifs.items()}
        return [Heading(title), Table(table | {"widening": np.sqrt(measured.essential[terms])})]

    columns = [at for term in terms for at in design.spans[term][:8]]
    crude = np.full(len(design.columns), np.nan)
    for term, alone in case.crude.items():
        crude[design.spans[term]] = alone.estimates
    ends = {key: case.coefficients[key] for key in ("ci_low", "ci_high")}
    effects = (
        ({"crude": crude} if case.crude else {})
        | {"adjusted": case.coefficients["estimate"]}
        | ends
    )
    shown = {key: case.effect(each) for key, each in effects.items()}
    rows: dict[str, Any] = {"label": [design.columns[at].label for at in columns]}
    rows |= {key: values[columns] for key, values in shown.items()}
    rows["p_value"] = case.coefficients["p_value"][columns]
    owners = [design.columns[at].term if at in design.firsts else None for at in columns]
    rows |= {key: [None if t is None else each[t] for t in owners] for key, each in vifs.items()}
    if case.model.generalized:
        title += f" ({case.model.generalized.ratio.replace('_', ' ')}s)"
    said: list[Block] = [
        Heading(title),
        Table(rows, {"ci_low": "95% CI from"}, dict.fromkeys(ends, "adjusted")),
    ]
    if (design.df[terms] > 8).any():
        said.append(Text("Only a term's first 8 columns are shown; fit gives all.", quiet=True))
    if design.hierarchy.higher:
        remark = (
            "Under an interaction or a power, an effect is that at zero or the reference level."
        )
        said.append(Text(remark, quiet=True))
    return said

"""What `residuals` says."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from unknot.analyses.residuals.proportionality import proportionality_section
from unknot.analyses.shared.by_column import shortened
from unknot.analyses.shared.results import callouts, introduction
from unknot.diagnostics.outcome_shape import has_trials
from unknot.diagnostics.residual_tests import MOST_FOR_SHAPIRO
from unknot.diagnostics.review import VARIANCE_TESTS
from unknot.models.families.family import Check
from unknot.models.model import Model, Need
from unknot.models.options import FREQUENCY
from unknot.models.residuals import has_residuals
from unknot.output.blocks import Blocks, Section, pointer, quiet
from unknot.output.finding import Finding
from unknot.output.glossary import Format
from unknot.output.tables import Column, Columns, Spanner, Table
from unknot.output.words import counted, fixed, listed, number, percent, rows_listed, share

MOST_SHOWN = 20

TESTS = {
    "breusch_pagan": ("Variance changes with predictors", "Breusch-Pagan"),
    "breusch_pagan_fitted": ("Variance changes with fitted value", "Breusch-Pagan"),
    "reset": ("A curve is missed", "RESET"),
    "durbin_watson": ("Residuals are autocorrelated", "Durbin-Watson"),
    "shapiro": ("Residuals are not normal", "Shapiro-Wilk"),
    "jarque_bera": ("Residuals are not normal", "Jarque-Bera"),
    "hosmer_lemeshow": ("Events differ from expected, by risk", "Hosmer-Lemeshow"),
    "pearson_patterns": ("Events differ, by covariate pattern", "Pearson χ²"),
    "dispersion": ("Counts vary more than Poisson", "Pearson χ²"),
    "binomial_dispersion": ("Groups vary more than binomial", "overdispersion"),
    "proportional_hazards": ("Hazard ratios change over time", "Grambsch-Therneau"),
    "proportional_odds": ("Odds ratios differ between cuts", "proportional odds score"),
}
"""What a small p-value of each test suggests, and the test's name."""


def residual_blocks(
    model: Model,
    tables: Mapping[str, Columns],
    facts: Mapping[str, Any],
    findings: Sequence[Finding],
    named: bool,
) -> Blocks:
    why = "The model fits every row exactly" if model.converged else "There is no finite fit"
    leverage: Blocks = [
        f"{why}, so only leverage is measured.",
        pointer("It is in the table 'rows'."),
    ]
    if not model.has(Need.LEVERAGE):
        leverage = [f"{why}, so there are no residuals to examine."]
    body: Blocks = [Section("summary", "", leverage)]
    if has_residuals(model):
        body = [
            Section("summary", "", [_summary(model, facts)]),
            tests_section(model, tables["tests"], facts.get("order")),
            proportionality_section(model, tables),
            _calibration(model, tables["calibration"]) if "calibration" in tables else None,
            _influence(model, tables["influential"], facts, named),
            _refit(model, tables.get("coefficients"), facts["without"], facts["n_without"]),
        ]
    return [introduction(model, "Residuals of"), body, callouts(findings)]


def _summary(model: Model, facts: Mapping[str, Any]) -> str:
    if "concordance" in facts:
        return _concordance(model, facts["concordance"], facts["concordance_se"])
    if not model.has(Need.MEAN):
        return f"Pseudo-R² {share(facts['mcfadden_r2'])} (McFadden)."
    if model.checks(Check.CALIBRATION):
        groups = ""
        if "dispersion" in facts:
            groups = f" Dispersion {number(facts['dispersion'])}, where binomial counts have 1."
        return (
            f"AUC {share(facts['auc'])}, Brier score {number(facts['brier'], 2)}; pseudo-R² "
            f"{share(facts['mcfadden_r2'])} (McFadden), {share(facts['nagelkerke_r2'])} "
            f"(Nagelkerke). On new rows, expect these to be somewhat worse.{groups}"
        )
    if "n_above_one" in facts:
        above = facts["n_above_one"]
        return (
            f"AUC {share(facts['auc'])}, Brier score {number(facts['brier'], 2)}. On new rows, "
            "expect these to be somewhat worse."
            + (f" The fitted risk is above 1 in {counted(above, 'row')}." if above else "")
        )
    if model.checks(Check.OVERDISPERSION) or "theta" in facts:
        return _counts(model, facts)
    low, q1, _, q3, high = map(number, facts["residual_quantiles"].values())
    ranges = f"run from {low} to {high}, the middle half from {q1} to {q3}."
    if not model.checks(Check.NORMALITY):
        return f"Dispersion {number(facts['dispersion'])}. Deviance residuals {ranges}"
    return (
        f"{'Weighted residuals' if model.design.formula.weights else 'Residuals'} {ranges} "
        f"Skewness {fixed(facts['skewness'])} and excess kurtosis "
        f"{fixed(facts['excess_kurtosis'])} (both 0 if normal)."
    )


def _counts(model: Model, facts: Mapping[str, Any]) -> str:
    theta = f" with theta {number(facts['theta'])}" if "theta" in facts else ""
    count = f"{model.family.title} count{theta}"
    said = f"Dispersion {number(facts['dispersion'])}, where a {count} has 1."
    if facts.get("zeros"):
        observed, expected = (percent(facts[key]) for key in ("zeros", "zeros_expected"))
        said += f" {observed} of the counts are 0, and the model expects {expected}."
    return said


def _concordance(model: Model, estimate: float, error: float) -> str:
    if np.isnan(estimate):
        return "There is no concordance, as no row outlasts another's event."
    within = " in one stratum" if model.design.formula.strata else ""
    size = "" if np.isnan(error) else f" (standard error {number(error, 2)})"
    return (
        f"Concordance {share(estimate)}{size}: of two rows{within}, how often the one that has the "
        "event first has the higher fitted risk. Chance is 0.5; on new rows, expect somewhat less."
    )


def tests_section(model: Model, table: Columns, order: str | None) -> Section:
    signs = [TESTS[test][0] for test in table["test"]]
    names = [TESTS[test][1] for test in table["test"]]
    notes = []
    for reason in dict.fromkeys(filter(None, table["reason"])):
        refused = (name for name, why in zip(names, table["reason"], strict=True) if why == reason)
        notes.append(f"No {listed(dict.fromkeys(refused), 'or')} test: {reason}.")
    if not (valid := np.flatnonzero(table["valid"]).tolist()):
        return Section("tests", "", quiet(" ".join(notes)))
    shown = {table["test"][at] for at in valid}
    if "durbin_watson" in shown:
        how = f"is in the order of {order}" if order else "applies if the rows are in time order"
        notes.append(
            f"Durbin-Watson {how}. It is 2 with no autocorrelation, and less with positive."
        )
    if model.spec.robust and "reset" in shown:
        notes.append(
            "RESET is a robust Wald test, whose p can be too small with few rows or clusters."
        )
    if model.spec.robust and shown & VARIANCE_TESTS:
        notes.append("Robust errors hold whatever the tests of the variance show.")
    notes.append(
        "A large p does not show that the model is right, and with many rows a small p may "
        "reflect a departure too slight to matter."
    )
    if "binomial_dispersion" in shown:
        notes.append("The p for overdispersion is that of Pearson's χ², raised for small groups.")
    if "jarque_bera" in shown:
        notes.append(f"Above {MOST_FOR_SHAPIRO:,} rows, Jarque-Bera replaces Shapiro-Wilk.")
    labels = [Column("label", "A small p suggests"), Column("text", "test")]
    data = {**table, "label": signs, "text": names}
    drawn = Table(
        data, [*labels, "statistic", "df", "p_value"], rows=valid, notes=[" ".join(notes)]
    )
    return Section("tests", "", [drawn])


def _calibration(model: Model, table: Columns) -> Section:
    if "outcome" in table:
        return _by_category(model, table)
    count = len(table["n"])
    columns: list[str | Column] = [
        Column("risk", "mean probability", "decimals3"),
        Column("n", "trials") if has_trials(model) else "n",
        Column("observed", "events", "count"),
        Column("expected", "expected", "decimals1"),
    ]
    fewer = " (tied rows stay together)" if count < 10 else ""
    title = f"Calibration, in {counted(count, 'group')} of fitted probability{fewer}"
    data = {**table, "risk": table["expected"] / table["n"]}
    note = "Rows and events are weighted, to the sample's size." if model.spec.is_survey else None
    return Section("calibration", title, [Table(data, columns, notes=[note])])


def _by_category(model: Model, table: Columns) -> Section:
    """In all the rows together the two always agree, so only the end groups are shown."""
    lowest = np.flatnonzero(table["group"] == 1)
    highest = np.append(lowest[1:], len(table["group"])) - 1
    data = {"label": [table["outcome"][at] for at in lowest]}
    columns: list[str | Spanner] = ["label"]
    for end, places in (("least", lowest), ("most", highest)):
        data |= {f"{end}_{key}": table[key][places] for key in ("n", "observed", "expected")}
        counts = [
            Column(f"{end}_n", "rows", "count"),
            Column(f"{end}_observed", "observed", "count"),
        ]
        expected = Column(f"{end}_expected", "expected", "decimals1")
        columns.append(Spanner(f"where it is {end} likely", [*counts, expected]))
    note = "Rows are grouped in tenths of each category's fitted probability. No test is made."
    if model.design.formula.weights:
        note += " Counts are weighted."
    return Section(
        "calibration", "Calibration of each category", [Table(data, columns, notes=[note])]
    )


def _influence(model: Model, table: Columns, facts: Mapping[str, Any], named: bool) -> Section:
    notes = []
    if not named:
        above = counted(facts["n_above"], "row") if facts["n_above"] else "No row"
        notes.append(f"{above} with Cook's D above {number(facts['max_cooks'], 2)}.")
        if facts["n_above"]:
            notes.append("Some are expected in any data; that is no reason to drop them.")
    if len(exact := facts["leverage_one"]):
        notes.append(
            f"The fit passes exactly through {_rows(exact)} (leverage 1): a coefficient rests on "
            "each alone, and no residual can give warning."
        )
    if not len(table["row"]):
        return Section("influence", "", [" ".join(notes)])
    if not model.has(Need.MEAN):
        notes.append("Cook's D and the moves are one-step approximations.")
        if model.spec.robust:
            notes.append("The SEs are the robust ones, but Cook's D only ranks single rows.")
    elif model.spec.robust:
        notes.append(
            "The SEs are the robust ones. Studentized residuals and Cook's D use the model's "
            "variance, so they only rank single rows."
        )
    elif model.checks(Check.OVERDISPERSION) or model.family.theta:
        notes.append(
            "As in R's dfbetas, the SEs here are scaled by the dispersion in the deviance."
        )
    if model.spec.weight_type == FREQUENCY:
        notes.append("A row here is a row of the table, and its figures are for one of its cases.")
    if model.spec.firth:
        notes.append("These are measured at Firth's estimates, with the penalty held fixed.")
    measures: list[str | Column] = ["residual", "studentized", "hat"]
    if model.censored:
        measures = [Column(key, format="decimals2") for key in ("martingale", "deviance")]
    elif not model.has(Need.MEAN):
        measures = [Column("probability", "chance of its category", "digits2")]
    moves = [Column("moves", "moves most", "text"), Column("dfbetas", "by, in SEs", "decimals2")]
    drawn = Table(table, ["row", *measures, "cooks_distance", *moves], notes=[" ".join(notes)])
    title = "The rows you named" if named else "The most influential rows"
    return Section("influence", title, [drawn])


def _rows(numbers: Any, most: int = 10) -> str:
    return rows_listed(sorted(numbers), most)


def _refit(model: Model, table: Columns | None, rows: Any, cases: int) -> Section | None:
    if not len(rows):
        return None
    if table is None:
        return Section("refit", "", [f"Without {_rows(rows, 6)}, the model cannot be fitted."])
    scale = model.family.scale
    effects = {key: scale(table[key]) for key in ("estimate", "estimate_without")}
    style: Format = "effect" if scale.is_ratio else "estimate"
    columns: list[str | Column] = [
        "label",
        Column("estimate", scale.name, style),
        Column("estimate_without", "without", style),
        Column("shift", "shift, in SEs", "decimals2"),
        "p_value",
        Column("p_value_without", "without", "p"),
    ]
    note = "Leaving out rows because they fit badly tends to make p-values too small."
    drawn = shortened(Table({**table, **effects}, columns, notes=[note]), model.design)
    size = f" ({counted(cases, 'case')})" if cases > len(rows) else ""
    return Section("refit", f"With and without {_rows(rows, 6)}{size}", [drawn])

"""What `residuals` says."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from unknot.analyses.shared.results import introduction
from unknot.diagnostics.residual_tests import MOST_FOR_SHAPIRO
from unknot.models.model import Model
from unknot.models.residuals import has_residuals
from unknot.output.blocks import Block, Heading, Text, pick, pointer
from unknot.output.old_table import OldTable
from unknot.output.tables import Columns
from unknot.output.words import counted, fixed, listed, number, share

MOST_SHOWN = 20

TESTS = {
    "breusch_pagan": ("Variance changes with predictors", "Breusch-Pagan"),
    "breusch_pagan_fitted": ("Variance changes with fitted value", "Breusch-Pagan"),
    "reset": ("A curve is missed", "RESET"),
    "shapiro": ("Residuals are not normal", "Shapiro-Wilk"),
    "jarque_bera": ("Residuals are not normal", "Jarque-Bera"),
    "hosmer_lemeshow": ("Events differ from expected, by risk", "Hosmer-Lemeshow"),
    "pearson_patterns": ("Events differ, by covariate pattern", "Pearson χ²"),
    "dispersion": ("Counts vary more than Poisson", "Pearson χ²"),
}


def residual_blocks(
    model: Model,
    tables: Mapping[str, Columns],
    facts: Mapping[str, Any],
    invalid: Mapping[str, str],
    named: bool,
) -> list[Block]:
    said = introduction(model, "Residuals of")
    if not has_residuals(model):
        why = "The model fits every row exactly" if model.converged else "There is no finite fit"
        return [
            *said,
            Text(f"{why}, so only leverage is measured."),
            pointer("It is in the table 'rows'."),
        ]
    said += [Text(_summary(model, facts)), *_tests(tables["tests"], invalid)]
    if "calibration" in tables:
        said += _calibration(tables["calibration"])
    said += _influence(tables["influential"], facts, named)
    if len(facts["without"]):
        said += _comparison(model, tables.get("coefficients"), facts["without"])
    return said


def _summary(model: Model, facts: Mapping[str, Any]) -> str:
    if model.family.name == "logistic":
        return (
            f"AUC {share(facts['auc'])}, Brier score {number(facts['brier'], 2)}; pseudo-R² "
            f"{share(facts['mcfadden_r2'])} (McFadden), {share(facts['nagelkerke_r2'])} "
            "(Nagelkerke). On new rows, expect these to be somewhat worse."
        )
    if model.family.name == "poisson":
        return f"Dispersion {number(facts['dispersion'])}, where a Poisson count has 1."
    low, q1, _, q3, high = map(number, facts["residual_quantiles"].values())
    return (
        f"{'Weighted residuals' if model.design.formula.weights else 'Residuals'} run from {low} "
        f"to {high}, the middle half from {q1} to {q3}. Skewness {fixed(facts['skewness'])} and "
        f"excess kurtosis {fixed(facts['excess_kurtosis'])} (both 0 if normal)."
    )


def _tests(table: Columns, invalid: Mapping[str, str]) -> list[Block]:
    valid, said = np.flatnonzero(table["valid"]).tolist(), list[Block]()
    notes = [
        f"No {TESTS[name][1]} test: {invalid[name]}." for name in table["test"] if name in invalid
    ]
    if valid:
        signs, names = zip(*(TESTS[table["test"][at]] for at in valid), strict=True)
        shown = {
            "label": signs,
            "text": names,
            **pick(table, ["statistic", "df", "p_value"], valid),
        }
        said.append(OldTable(shown, {"label": "A small p suggests", "text": "test"}))
        notes.append(
            "A large p does not show that the model is right, and with many rows a small p may "
            "reflect a departure too slight to matter."
        )
    if "jarque_bera" in table["test"]:
        notes.append(f"Above {MOST_FOR_SHAPIRO:,} rows, Jarque-Bera replaces Shapiro-Wilk.")
    return said + [Text(" ".join(notes), quiet=True)] * bool(notes)


def _calibration(table: Columns) -> list[Block]:
    count = len(table["n"])
    shown = {"risk": table["expected"] / table["n"], **pick(table, ["n", "observed", "expected"])}
    labels = {"risk": "mean probability", "observed": "events"}
    styles = {"risk": "hat", "observed": "count", "expected": "index"}
    fewer = " (tied rows stay together)" * (count < 10)
    title = f"Calibration, in {counted(count, 'group')} of fitted probability{fewer}"
    return [Heading(title, part="calibration"), OldTable(shown, labels, styles)]


def _influence(table: Columns, facts: Mapping[str, Any], named: bool) -> list[Block]:
    said: list[Block] = []
    above = counted(facts["n_above"], "row") if facts["n_above"] else "No row"
    notes = [f"{above} with Cook's D above {number(facts['max_cooks'], 2)}."] * (not named)
    if len(table["row"]):
        keys = ["row", "residual", "studentized", "hat", "cooks_distance", "moves", "dfbetas"]
        labels = {"moves": "moves most", "dfbetas": "by, in SEs"}
        styles = {"residual": "std_error", "moves": "text", "dfbetas": "statistic"}
        said += [Heading("The rows you named" if named else "The most influential rows")]
        said += [OldTable(pick(table, keys), labels, styles)]
    if facts["n_above"] and not named:
        notes.append("Some are expected in any data; that is no reason to drop them.")
    if len(alone := facts["leverage_one"]):
        notes.append(
            f"The fit passes exactly through row{'s' * (len(alone) > 1)} {listed(alone)} (leverage "
            "1): a coefficient rests on each alone, and no residual can give warning."
        )
    return said + [Text(" ".join(notes), quiet=bool(said))] * bool(notes)


def _comparison(model: Model, table: Columns | None, rows: Any) -> list[Block]:
    which = f"row{'s' * (len(rows) > 1)} {listed(sorted(rows), most=6)}"
    if table is None:
        return [Text(f"Without {which}, the model cannot be fitted.")]
    keys = ["label", "estimate", "estimate_without", "shift", "p_value", "p_value_without"]
    shown = dict(pick(table, keys))
    labels = {"estimate_without": "without", "p_value_without": "without", "shift": "shift, in SEs"}
    styles = {"estimate_without": "estimate", "p_value_without": "p_value", "shift": "statistic"}
    if (scale := model.family.scale).is_ratio:
        with np.errstate(over="ignore"):
            shown |= {key: np.exp(table[key]) for key in keys[1:3]}
        labels["estimate"] = scale.name
        styles |= dict.fromkeys(keys[1:3], scale.keys[0])
    return [
        Heading(f"With and without {which}", part="refit"),
        OldTable(shown, labels, styles),
        Text(
            "Leaving out rows because they fit badly tends to make p-values too small.", quiet=True
        ),
    ]

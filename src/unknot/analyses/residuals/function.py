"""Residuals, influence, and tests of a model's assumptions."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from unknot.analyses.residuals.pictures import row_charts
from unknot.analyses.residuals.proportionality import proportionality_tables
from unknot.analyses.residuals.text import MOST_SHOWN, residual_blocks
from unknot.analyses.shared.by_column import by_column, by_equation, in_equation
from unknot.analyses.shared.naming import several
from unknot.analyses.shared.obtain import obtain_any
from unknot.analyses.shared.results import Analysis, result
from unknot.data.streaming.streams import require_room
from unknot.data.variables import Array
from unknot.diagnostics import influence
from unknot.diagnostics.calibration import Cells
from unknot.diagnostics.proportional_odds import categories_of
from unknot.diagnostics.review import Review, review
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.ranking import residual_findings
from unknot.inference.kinds import infer
from unknot.models.equations import equations
from unknot.models.model import Model, Need
from unknot.models.options import FREQUENCY, ModelOptions
from unknot.models.residuals import LEVERAGE_ONE
from unknot.models.rows import leaving_out
from unknot.output.action import Action
from unknot.output.finding import Finding
from unknot.output.tables import Columns


def residuals(
    data: Any,
    formula: str | None = None,
    *,
    without: Iterable[int] | int | str | None = None,
    max_cooks: float | None = None,
    dfbetas: bool = False,
    **options: Unpack[ModelOptions],
) -> Analysis:
    """Does the model fit its rows, and do a few of them decide the result?

    Gives every row's residuals, leverage and Cook's distance, the fit with and without the most
    influential rows, and tests of curvature, equal variance and normality. A logistic model gets
    calibration, AUC and pseudo-R², and a model of counts or amounts its dispersion. A Cox model
    gets martingale residuals, concordance and the test of proportional hazards, an ordinal one
    that of proportional odds, and a multinomial one the calibration of each category.
    A test that assumes what robust or clustered errors do not is marked as not valid.

    Args:
        without: Rows to refit without, by number from 1, as in 6,16. By default, the five with
            the largest Cook's distance, if it is above 4/n.
        max_cooks: Refit without every row whose Cook's distance is above this.
        dfbetas: Add a table of how far every row moves every coefficient, in standard errors.

    Example:
        >>> import unknot as uk
        >>> found = uk.residuals(uk.example(), "CAL_change ~ PPD + GMP + smoker")
        >>> round(found.table["hat"].sum(), 6)
        4.0
    """
    named = _row_numbers(without)
    if max_cooks is not None and (named or max_cooks <= 0):
        raise InputError("Give either a max_cooks above 0, such as 0.5, or the rows to go without.")
    model = obtain_any(data, formula, options)
    model.require("A look at the residuals", Need.OUTCOME, Need.ROWS)
    if model.has(Need.MEAN):
        model.require("A look at the residuals", Need.LEVERAGE)
    width = 8 + (2 + (len(model.design.columns) if dfbetas else 0)) * model.n_equations
    way_out = "check finds the rows that matter without that; or pass a sample of the rows."
    require_room(model.source, width, "A table of residuals", way_out)
    rows = influence.every_row(model)
    reviewed = review(model, rows)
    cutoff = max_cooks or 4 / model.n
    above = influence.most_influential(rows, cutoff)
    chosen = _places(rows["row"], named) if named else above[: None if max_cooks else 5]
    influential = _influential(model, rows, chosen[:MOST_SHOWN])
    if model.spec.weight_type == FREQUENCY and not (named or max_cooks):
        chosen = chosen[:0]  # A row is many cases, and its Cook's distance is that of only one.
    tables = {"rows": rows, "tests": _tests(reviewed), "influential": influential}
    rest = leaving_out(model, rows["row"][chosen].tolist()) if len(chosen) else None
    if rest:
        others = dict(zip(equations(model), equations(rest), strict=True))
        tables["coefficients"] = by_equation(model, lambda one: _with_and_without(one, others[one]))
    if cells := reviewed.deciles:
        tables["calibration"] = _groups(cells)
    if reviewed.by_category:
        tables["calibration"] = _groups_by_category(model, reviewed.by_category)
    tables |= proportionality_tables(model)
    if dfbetas:
        tables["dfbetas"] = _dfbetas(model, rows["row"])
    facts = reviewed.facts | {
        "max_cooks": cutoff,
        "n_above": len(above),
        "without": rows["row"][chosen],
        "n_without": model.n - rest.n if rest else 0,
        "leverage_one": rows["row"][rows["hat"] >= LEVERAGE_ONE] if "hat" in rows else [],
    }
    findings = list(map(_without_advice_to_come_here, residual_findings(Case(model))))
    blocks = partial(residual_blocks, model, tables, facts, findings, bool(named))
    charts = partial(row_charts, model, rows, reviewed)
    return result("residuals", model, tables, findings, blocks, facts, charts)


def _row_numbers(given: Iterable[int] | int | str | None) -> list[int]:
    words = [word for each in several(given) for word in str(each).replace(",", " ").split()]
    if wrong := [word for word in words if not (word.isdecimal() and len(word) < 19)]:
        raise InputError(f"without takes row numbers, counted from 1; '{wrong[0]}' is not one.")
    return list(dict.fromkeys(map(int, words)))


def _places(used: Array, named: list[int]) -> Array:
    if absent := np.setdiff1d(named, used).tolist():
        raise InputError(
            f"Row {absent[0]:,} is not among the rows of the model: it does not exist, or a value "
            "is missing there. Rows are counted from 1."
        )
    return np.searchsorted(used, named)


def _tests(reviewed: Review) -> Columns:
    tests = reviewed.tests
    return {
        "test": list(tests),
        "statistic": [test.statistic for test in tests.values()],
        "df": [test.df or None for test in tests.values()],
        "df_residual": [None if t.df_residual == np.inf else t.df_residual for t in tests.values()],
        "p_value": [test.p_value for test in tests.values()],
        "valid": [name not in reviewed.invalid for name in tests],
        "reason": [reviewed.invalid.get(name) for name in tests],
    }


def _groups(cells: Cells) -> Columns:
    return {"group": np.arange(len(cells.n)) + 1} | vars(cells)


def _groups_by_category(model: Model, categories: list[Cells]) -> Columns:
    tables = list(map(_groups, categories))
    sizes = [len(cells.n) for cells in categories]
    stacked = {key: np.concatenate([table[key] for table in tables]) for key in tables[0]}
    return {"outcome": np.repeat(categories_of(model).names, sizes).tolist(), **stacked}


def _influential(model: Model, rows: dict[str, Array], chosen: Array) -> Columns:
    """Some rows, each with the coefficient that it moves most."""
    slopes = np.flatnonzero(model.estimated[1:]) + 1 if model.estimated[1:].any() else np.array([0])
    own = equations(model)
    changes = np.hstack([influence.dfbetas(each, rows["row"][chosen])[:, slopes] for each in own])
    names = [in_equation(each, model.design.columns[at].label) for each in own for at in slopes]
    most = np.nan_to_num(np.abs(changes)).argmax(axis=1)
    sizes = changes[np.arange(len(chosen)), most]
    labels = [None if np.isnan(size) else names[at] for at, size in zip(most, sizes, strict=True)]
    measures = {key: values[chosen] for key, values in rows.items()}
    return measures | {"moves": labels, "dfbetas": sizes}


def _dfbetas(model: Model, rows: Array) -> Columns:
    table = {"row": rows}
    for equation in equations(model):
        matrix = influence.dfbetas(equation)
        for at in model.design.reported:
            name = in_equation(equation, model.design.columns[at].name)
            while name in table:  # A predictor may be called "row".
                name += "_"
            table[name] = matrix[:, at]
    return table


def _with_and_without(model: Model, rest: Model) -> Columns:
    before, after = infer(model).coefficients, infer(rest).coefficients
    keys = ("estimate", "std_error", "p_value")
    figures = {key: before[key] for key in keys} | {f"{key}_without": after[key] for key in keys}
    with np.errstate(all="ignore"):
        figures["shift"] = (after["estimate"] - before["estimate"]) / before["std_error"]
    return by_column(model, figures)


def _without_advice_to_come_here(finding: Finding) -> Finding:
    leads_here = isinstance(finding.action, Action) and finding.action.analysis == "residuals"
    return replace(finding, action=None) if leads_here else finding

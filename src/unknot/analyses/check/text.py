"""What `check` says around its findings. A report arranges the same pieces in its own way."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from unknot.analyses.fit.text import r2_name
from unknot.analyses.shared.absorbed import ABSORBED_SHARE
from unknot.analyses.shared.forest import AT_ZERO
from unknot.analyses.vif import intercept_note
from unknot.collinearity.absorbed_share import absorbed_shares
from unknot.collinearity.levels import is_binary
from unknot.data.variables import Array
from unknot.findings.case import Case
from unknot.findings.catalogue import DEPENDENT_ROWS
from unknot.findings.places import label_at, places_of
from unknot.findings.ranking import Diagnosis
from unknot.inference.statistics import centred_r2, fit_measures
from unknot.models.model import Model, Need
from unknot.output.blocks import Blocks, Section, Text, pointer, quiet
from unknot.output.tables import Column, Interval, Table
from unknot.output.words import capital, counted, effects, listed, number, share

_MOST_IN_FULL = 30
"""Columns of the design. Beyond that, only the most inflated terms are shown."""
_MOST_ROWS = 12
_MOST_COLUMNS = 8
_SMALL_SD, _LARGE_SLOPE = 0.25, 3
_LARGE_SD, _TINY_SLOPE = 100, 0.001
_QUALIFIED = {
    "suspect values": "codes for missing",
    "mathematical coupling": "an outcome computed from a predictor",
    DEPENDENT_ROWS.subject: "uncorrected dependence within an id or over time",
    "collinearity": "strong collinearity",
    "a pattern in the residuals": "a missed curve",
    "influential rows": "highly influential rows",
    "predictors computed from others": "predictors that are sums or products of others",
}
_DESIGN = "confounding and the study's design, which no check of the fit can judge"


def verdict(model: Model, diagnosis: Diagnosis) -> str:
    """The end of the first line."""
    fit = ""
    if model.design.outcome and model.family.normal:
        fit = f", {r2_name(model)} {share(fit_measures(model)['r2'])}"
        if model.base.constant and not model.design.formula.intercept:
            fit = f", R² about the mean {share(centred_r2(model))}"
        if model.design.absorbed:
            fit += f", within R² {share(fit_measures(model)['within_r2'])}"
    count = counted(len(diagnosis.findings), "finding", words=True)
    if diagnosis.signs and not diagnosis.findings:
        count += f", but {counted(len(diagnosis.signs), 'weaker sign', words=True)}"
    return f"{fit}. {capital(count)}."


def coverage(facts: Mapping[str, Any]) -> Blocks:
    """What fell short of a finding, what was not found, and what could not be looked for."""
    signs = "; ".join(facts["other_signs"])
    signs = signs and f"Weaker signs, short of a finding: {signs}."
    unsure = facts["inconclusive"] and f"Inconclusive: {listed(facts['inconclusive'], most=20)}."
    absent = [_QUALIFIED.get(each, each) for each in facts["fine"]]
    fine = f"No sign of: {listed(absent, 'or', most=20)}." if absent else None
    unseen = [*facts["not_checked"], *([_DESIGN] if "answer" in facts else [])]
    return quiet(signs or None, unsure or None, fine, *(f"Not checked: {each}." for each in unseen))


def overview(case: Case, title: str) -> Section:
    """One table of the model and its VIFs: in full, or its most inflated terms."""
    model, design, measured = case.model, case.design, case.inflation
    terms = _terms_shown(case)
    if len(terms) < len(design.spans):
        title += f": {len(terms)} of {len(design.spans):,} terms, by VIF"
    vifs = {"vif": measured.vif}
    centred = ~np.isclose(measured.essential[terms], measured.vif[terms], 1e-6, equal_nan=True)
    if (measured.vif[terms][centred] >= case.limits.vif).any():
        vifs["essential_vif"] = measured.essential
        if case.equations[1:]:  # Their longer labels leave no room for both.
            del vifs["vif"]
    if design.absorbed:
        vifs["absorbed"] = absorbed_shares(model.base)
    if not model.has(Need.ESTIMATES):
        table = {"label": design.labels, **vifs, "widening": np.sqrt(measured.essential)}
        return Section("overview", title, [Table(table, rows=terms), intercept_note(model)])
    if model.family.scale.is_ratio:
        title += f" ({model.family.scale.name}s)"
    remarks = [*intercept_note(model), *_remarks(case, terms)]
    return Section("overview", title, [_effects(case, vifs), remarks])


def _remarks(case: Case, terms: list[int]) -> Iterator[Text]:
    if case.crude and not case.model.base.constant:
        yield Text("Crude effects are fitted with an intercept all the same.", quiet=True)
    if case.design.absorbed:
        yield Text(f"Crude effects hold the fixed effects too. {ABSORBED_SHARE}", quiet=True)
    if case.crude and case.design.formula.strata and len(case.design.spans) > 1:
        yield Text("Crude effects are within the strata too.", quiet=True)
    if not case.model.has(Need.ONE_EQUATION) and len(case.design.spans) > 1:
        yield Text("A term has one VIF for all the categories.", quiet=True)
    if len(columns_shown(case)) < case.design.df[terms].sum():
        yield Text(f"Only a term's first {_MOST_COLUMNS} columns are shown.", quiet=True)
    if len(columns_shown(case)) < len(case.design.columns) - 1:
        yield pointer("To see every coefficient, use fit.")
    if not case.design.hierarchy.higher.keys().isdisjoint(terms):
        yield Text(AT_ZERO, quiet=True)
    if case.model.family.scale.is_ratio and case.model.has(Need.ONE_EQUATION):
        yield from (Text(each, quiet=True) for each in _per_sd(case, terms))


def _per_sd(case: Case, terms: list[int]) -> Iterator[str]:
    """A ratio for a huge step can pass for separation, and one for a tiny step for no effect."""
    design, base = case.design, case.model.base
    said = []
    for term in filter(case.is_slope, terms):
        slope = case.coefficients["estimate"][at := design.firsts[term]]
        sd = float(base.deviations[at]) / base.summary.weight**0.5
        is_huge = _LARGE_SLOPE < abs(slope) < np.inf and sd < _SMALL_SD
        is_tiny = abs(slope) < _TINY_SLOPE and sd > _LARGE_SD
        if is_tiny or (is_huge and not is_binary(base, term)):
            (ratio,) = effects([case.effect(slope * sd)])
            said.append(f"{ratio} for {design.labels[term]} (SD {number(sd, 2)})")
    if said:
        yield (
            f"Where one unit is a huge or tiny step, the {case.effect_name} per SD says more: "
            f"{listed(said, most=4)}."
        )


def crude_by_column(case: Case) -> dict[str, Array]:
    """Laid out as the adjusted coefficients are, with NaN for a column that has no crude effect."""
    table = {key: np.full(len(values), np.nan) for key, values in case.all_coefficients.items()}
    for term, crude in case.crude.items():
        for key, values in table.items():
            values[places_of(case.model, case.design.spans[term])] = crude.coefficients[key]
    return table


def columns_shown(case: Case) -> list[int]:
    most = None if _is_short(case) else _MOST_COLUMNS
    return [at for term in _terms_shown(case) for at in case.design.spans[term][:most]]


def _terms_shown(case: Case) -> list[int]:
    """Of many, the exposures and the most inflated, but for fixed effects and aliased terms."""
    terms = list(range(len(case.design.spans)))
    if _is_short(case):
        return terms
    worst = case.inflation.worst
    readable = np.isfinite(worst) & (case.design.df <= _MOST_COLUMNS)
    terms = [at for at in terms if at in case.exposure or readable[at]] or terms
    terms.sort(key=lambda term: (term not in case.exposure, -np.nan_to_num(worst[term])))
    rows = np.cumsum(np.minimum(case.design.df[terms], _MOST_COLUMNS) * _length(case))
    return terms[: max(int(np.searchsorted(rows, _MOST_ROWS, "right")), 1)]


def _is_short(case: Case) -> bool:
    return len(case.design.columns) * _length(case) <= _MOST_IN_FULL


def _length(case: Case) -> float:
    """How much a column counts. A table of several equations may be twice as long."""
    return max(len(case.equations) / 2, 1)


def _effects(case: Case, vifs: Mapping[str, Any]) -> Table:
    model, design, inferred = case.model, case.design, case.all_coefficients
    scale, crude = model.family.scale, crude_by_column(case)["estimate"]
    powers = places_of(model, design.columns_of(design.hierarchy.lower))
    crude[powers] = np.nan  # Alone, a power means nothing.
    table = {
        "label": [label_at(model, at) for at in range(len(crude))],
        "crude": scale(crude),
        "adjusted": scale(inferred["estimate"]),
        "ci_low": scale(inferred["ci_low"]),
        "ci_high": scale(inferred["ci_high"]),
        "p_value": inferred["p_value"],
    }
    for key, values in vifs.items():  # A term's VIF stands beside its first column.
        by_column = dict(zip(design.firsts, values, strict=True))
        table[key] = [by_column.get(at) for at in range(len(crude))]
    interval = Interval(case.model.spec.level, format="effect")
    shown: list[str | Column | Interval | None]
    shown = ["label", "crude" if case.crude else None, "adjusted", interval, "p_value", *vifs]
    if len(design.spans) == 1 and not design.absorbed:
        shown = ["label", Column("adjusted", "estimate"), interval, "p_value"]
    return Table(table, shown, rows=places_of(model, columns_shown(case)).tolist())

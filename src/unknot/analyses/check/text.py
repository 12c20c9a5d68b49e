"""What `check` says around its findings. A report arranges the same pieces in its own way."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from unknot.analyses.fit.text import r2_name
from unknot.analyses.shared.forest import AT_ZERO
from unknot.analyses.shared.results import introduction
from unknot.analyses.vif import intercept_note
from unknot.findings.case import Case
from unknot.inference.statistics import centred_r2, fit_statistics
from unknot.models.model import Model, Need
from unknot.output.blocks import Block, Heading, Text, pointer
from unknot.output.finding import Finding
from unknot.output.old_table import OldTable
from unknot.output.tables import Table
from unknot.output.words import capital, counted, listed, share

_MOST_IN_FULL = 30
"""Columns of the design. Beyond that, only the most inflated terms are shown."""
_MOST_TERMS = 10
_MOST_COLUMNS = 8


def opening(model: Model, findings: Sequence[Finding]) -> list[Block]:
    fit = ""
    if model.design.outcome and not model.generalized:
        fit = f", {r2_name(model)} {share(fit_statistics(model)['r2'])}"
        if model.base.constant and not model.design.formula.intercept:
            fit = f", R² about the mean {share(centred_r2(model))}"
    count = counted(len(findings), "finding", words=True) if findings else "nothing to report"
    return introduction(model, verdict=f"{fit}. {capital(count)}.")


def coverage(facts: Mapping[str, Any]) -> list[Block]:
    """What was looked for and not found, and what could not be looked for."""
    said = [f"Checked and fine: {listed(facts['fine'], most=20)}."] * bool(facts["fine"])
    said += [f"Not checked: {each}." for each in facts["not_checked"]]
    return [Text(each, quiet=True) for each in said]


def overview(case: Case, title: str) -> list[Block]:
    """One table of the model and its VIFs: in full, or its most inflated terms."""
    design, measured, terms = case.design, case.inflation, _terms_shown(case)
    if len(terms) < len(design.spans):
        title += f": the {len(terms)} most inflated of {len(design.spans):,} terms"
    vifs = {"vif": measured.vif}
    if not np.allclose(measured.essential, measured.vif, 1e-6, equal_nan=True):
        vifs["essential_vif"] = measured.essential
    if not case.model.has(Need.ESTIMATES):
        table: dict[str, Any] = {"label": [design.labels[term] for term in terms]}
        table |= {key: values[terms] for key, values in vifs.items()}
        table["widening"] = np.sqrt(measured.essential[terms])
        return [Heading(title), OldTable(table), *intercept_note(case.model)]
    if case.model.generalized:
        title += f" ({case.effect_name}s)"
    said: list[Block] = [Heading(title), _effects(case, vifs), *intercept_note(case.model)]
    if case.crude and not case.model.base.constant:
        said.append(Text("Crude effects are fitted with an intercept all the same.", quiet=True))
    if (design.df[terms] > _MOST_COLUMNS).any():
        said.append(Text(f"Only a term's first {_MOST_COLUMNS} columns are shown.", quiet=True))
        said.append(pointer("To see them all, use fit."))
    return said + [Text(AT_ZERO, quiet=True)] * bool(design.hierarchy.higher)


def columns_shown(case: Case) -> list[int]:
    return [at for term in _terms_shown(case) for at in case.design.spans[term][:_MOST_COLUMNS]]


def _terms_shown(case: Case) -> list[int]:
    terms, worst = range(len(case.design.spans)), np.nan_to_num(case.inflation.worst)
    if len(case.design.columns) <= _MOST_IN_FULL:
        return list(terms)
    return sorted(terms, key=lambda term: (term not in case.exposure, -worst[term]))[:_MOST_TERMS]


def _effects(case: Case, vifs: Mapping[str, Any]) -> Table:
    design, inferred, columns = case.design, case.coefficients, columns_shown(case)
    crude = np.full(len(design.columns), np.nan)
    for term, alone in case.crude.items():
        crude[design.spans[term]] = alone.coefficients["estimate"]
    ends = {key: inferred[key] for key in ("ci_low", "ci_high")}
    effects = ({"crude": crude} if case.crude else {}) | {"adjusted": inferred["estimate"]} | ends
    rows: dict[str, Any] = {"label": [design.columns[at].label for at in columns]}
    rows |= {key: case.effect(values[columns]) for key, values in effects.items()}
    rows["p_value"] = inferred["p_value"][columns]
    owners = [design.columns[at].term if at in design.firsts else None for at in columns]
    rows |= {key: [None if t is None else each[t] for t in owners] for key, each in vifs.items()}
    return OldTable(rows, {"ci_low": "95% CI from"}, dict.fromkeys(ends, "adjusted"))

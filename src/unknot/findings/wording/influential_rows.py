"""What some unusual rows change."""

from collections.abc import Sequence
from math import isclose
from typing import Any

import numpy as np

from unknot.diagnostics.odd_values import OddValue, swapped
from unknot.findings.actions import action
from unknot.findings.case import Case
from unknot.findings.rules.influence.evidence import MOST_REMOTE, InfluentialRows
from unknot.findings.shifts import Shift
from unknot.findings.wording.advice import Advice, finding
from unknot.findings.wording.refits import (
    on_predictions,
    refit_figures,
    shift_in_words,
    try_form,
    with_logs,
)
from unknot.findings.wording.symptoms import shift_figures, shift_table
from unknot.models.model import Need
from unknot.models.residuals import LEVERAGE_ONE
from unknot.output.finding import Finding
from unknot.output.tables import Column, Table
from unknot.output.words import capital, counted, listed, number, plain, rows_listed

_OBJECTS = {
    "move": "the estimate for",
    "widen": "the interval for",
    "dominate": "the estimate for",
    "create": "much of the collinearity of",
    "hide": "the collinearity of",
}


def word_influential_rows(case: Case, found: InfluentialRows) -> Finding:
    one = len(found.rows) == 1
    verb, them = (f"{found.effect}s", "it") if one else (found.effect, "them")
    what = _OBJECTS.get(found.effect, "")
    if found.moved and found.terms[1:]:
        what = what.replace(" for", "s for")
    names = listed((case.design.labels[term] for term in found.terms), most=4)
    headline = f"{capital(rows_listed(found.rows))} {verb} {what} {names}."
    if found.effect == "outlier":
        headline = f"{capital(rows_listed(found.rows))} is an outlier."
    if found.effect == "dominate" and found.moved and not any(map(_moves, found.moved)):
        headline = f"The precision for {names} rests on {rows_listed(found.rows)}."
    if found.form and found.form.is_rescaling and (found.ordinary or not one):
        rows = rows_listed(found.rows) if len(found.rows) <= MOST_REMOTE else None
        rows = rows or counted(len(found.rows), "row")
        headline = f"The scale may be wrong: without logarithms, {rows} {verb} {what} {names}."
    figures: dict[str, Any] = {"effect": found.effect, "row": found.rows, "hat": found.leverage}
    if found.vifs:
        labels = [case.design.labels[term] for term in found.terms]
        figures |= {"terms": labels, "vif": found.vifs[0], "vif_without": found.vifs[1]}
        columns: list[str | Column] = [
            Column("terms", "", "text"),
            "vif",
            Column("vif_without", f"without {them}"),
        ]
        table: Table | None = Table(dict(figures), columns, most=8)
    else:
        figures |= shift_figures(case, found.moved)
        table = shift_table(case, found.moved, them)
    if found.form and found.form.is_rescaling:
        figures |= {"remedy": found.form.kind, "refit": refit_figures(case, found.under_form)}
    if found.errors is not None:
        figures["studentized"] = found.errors
    if found.cooks_distance is not None:
        figures["cooks_distance"] = found.cooks_distance
    if pair := swapped(found.odd):
        figures["swapped"] = pair
        headline = f"Row {found.rows[0]} seems to have its {listed(pair)} swapped."
    details = [_values(found.odd), table, _oddity(case, found), _widening(found, them)]
    if found.effect == "outlier" and not (found.moved or case.design.hierarchy.higher):
        details.append("Leaving it out moves no estimate by half its standard error.")
    if found.mark:
        only = "It is the only row" if one else "They are just the rows"
        details.append(
            f"{only} in the model where {found.mark.name} is {found.mark.value}, which may be why."
        )
    if found.main_row:
        label = found.moved[0].contrast.label
        details.append(f"Row {found.main_row:,} alone makes most of the change for {label}.")
    gained = (e.after["p_value"] < case.limits.alpha <= e.before["p_value"] for e in found.moved)
    if not one and found.errors is not None and any(gained):
        details.append("They were picked for their residuals, so p may be too small without them.")
    if found.form and found.form.is_curve:
        curved = found.form.model.design.formula.text
        details.append(
            f"A curve would fit {them} ({curved}), but the other rows show none clearly."
        )
    if found.moved and case.overdispersed:
        details.append(f"These figures are {case.judged.family.title}, with {them} and without.")
    if found.form and found.form.is_rescaling:
        details.append(shift_in_words(case, found.form, found.under_form))
    elif found.rival:
        row, distance = found.rival
        details.append(
            f"Row {row} is influential too: its Cook's distance, {number(distance, 2)}, is the "
            "largest."
        )
    elif found.successor:
        row, distance = found.successor
        details.append(
            f"The fit without {them} is not safe either: row {row} then has a Cook's distance of "
            f"{number(distance, 2)}."
        )
    return finding(
        "influential_rows", found, headline, details, _advice(case, found, them), figures
    )


def _moves(shift: Shift) -> bool:
    return not isclose(shift.before["estimate"], shift.after["estimate"], rel_tol=0.1)


def _values(odd: Sequence[OddValue]) -> str | None:
    told = (
        f"{each.variable} is {plain(each.value, 4)} (other rows: {plain(each.low, 4)} to "
        f"{plain(each.high, 4)})"
        for each in odd
    )
    return f"Its {listed(told, most=3)}." if odd else None


def _widening(found: InfluentialRows, them: str) -> str | None:
    if found.effect != "widen":
        return None
    most = number(max(each.widening for each in found.moved), 2)
    return f"Standard errors are up to {most} times as large with {them}."


def _oddity(case: Case, found: InfluentialRows) -> str | None:
    hat, one = found.leverage, len(found.rows) == 1
    if one and hat[0] >= LEVERAGE_ONE:
        return "The fit passes through it exactly (leverage 1), so its residual gives no warning."
    if found.errors is not None:
        sizes = np.abs(found.errors)
        subject = f"In {'this row' if one else 'these rows'}, {case.outcome}"
        if sizes.min() > 1000:
            return f"{subject} is far from what the other rows predict."
        span = " to ".join(dict.fromkeys(number(each, 2) for each in (sizes.min(), sizes.max())))
        if not case.model.family.normal:
            residuals = "Its Pearson residual is" if one else "Their Pearson residuals are"
            return f"{residuals} {span}, in the fit to the other rows."
        return f"{subject} is {span} standard errors from what the other rows predict."
    usual = case.model.base.working.rank / case.model.n
    cooks = found.cooks_distance or 0
    if not hat.max() >= max(2 * usual, 0.1):
        return f"Its Cook's distance is {number(cooks, 2)}." if cooks >= 1 else None
    leverage = "leverage" if case.model.geometry is case.model.base else "unweighted leverage"
    return (
        f"{'Its' if one else 'Their'} {leverage} is {'' if one else 'up to '}"
        f"{number(hat.max(), 2)}, against {number(usual, 2)} on average"
        + (f", and its Cook's distance is {number(cooks, 2)}." if cooks >= 1 else ".")
    )


def _advice(case: Case, found: InfluentialRows, them: str) -> Advice:
    suggestion = (
        f"Check {them} against the records. Do not drop a correct row for being unusual: report "
        f"the results with and without {them}."
    )
    if (form := found.form) and form.is_rescaling:
        said = (
            f"{with_logs(case, form)} the model fits better, with {them} or without. "
            f"{capital(rows_listed(found.rows))} will still stand out, so check {them} against the "
            "records."
        )
        if found.ordinary:
            said = (
                f"{with_logs(case, form)} the model fits better, and "
                f"{'the row is' if them == 'it' else 'they are'} far less unusual."
            )
        return Advice(
            said + on_predictions(case, form), try_form(case, form), "To check that model:"
        )
    if found.is_error:
        suggestion = "Check the row against the records, and correct it if it is wrong."
    if not case.model.has(Need.OUTCOME):
        return Advice(
            suggestion, action(case.model, "stability"), "To see how steady the VIFs are:"
        )
    step = action(case.model, "residuals", options={"without": ",".join(map(str, found.rows))})
    return Advice(suggestion, step, "To see both fits side by side:")

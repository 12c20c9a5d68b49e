"""What some unusual rows change."""

import numpy as np

from unknot.data.variables import Array
from unknot.findings.actions import action
from unknot.findings.case import Case
from unknot.findings.rules.influential_rows import InfluentialRows
from unknot.findings.wording.advice import Advice, finding
from unknot.models.model import Need
from unknot.models.residuals import LEVERAGE_ONE
from unknot.output.finding import Finding
from unknot.output.tables import Column, Table
from unknot.output.words import capital, number, rows_listed


def word_influential_rows(case: Case, found: InfluentialRows) -> Finding:
    effect, terms, figures = found.change
    one = len(found.rows) == 1
    verb, them = (f"{effect}s", "it") if one else (effect, "them")
    what = "the conclusion about" if effect == "move" else "an overlap of"
    headline = f"{capital(rows_listed(found.rows))} {verb} {what} {case.names(terms)}."
    labels = [case.design.labels[term] for term in terms]
    columns = [
        Column("vif"),
        Column("vif_without", f"without {them}"),
        Column("estimate", case.effect_name),
        Column("p_value", "p" if all(map(case.is_slope, terms)) else "p of the term"),
        Column("estimate_without", f"without {them}", "estimate"),
        Column("p_value_without", "p without", "p"),
    ]
    known = [each for each in columns if not np.isnan(figures.get(each.key, np.nan)).all()]
    details = (
        Table({"label": labels} | figures, ["label", *known], most=8),
        _oddity(case, found.measures),
    )
    suggestion = (
        f"Check {them} against the records. Do not drop a correct row for being unusual: report "
        f"the results with and without {them}."
    )
    if case.model.has(Need.OUTCOME):
        step = action(case.model, "residuals", options={"without": ",".join(map(str, found.rows))})
        advice = Advice(suggestion, step, "To see both fits side by side:")
    else:
        step = action(case.model, "stability")
        advice = Advice(suggestion, step, "To see how steady the estimates are:")
    evidence = {"effect": effect, "terms": labels, **figures, **found.measures}
    return finding("influential_rows", found, headline, details, advice, evidence)


def _oddity(case: Case, measures: dict[str, Array]) -> str:
    hat = measures["hat"]
    one = len(hat) == 1
    if one and hat[0] >= LEVERAGE_ONE:
        return "The fit passes through it exactly (leverage 1), so its residual gives no warning."
    up_to = "" if one else "up to "
    if "studentized" not in measures:
        usual = case.model.rank / case.model.n
        leverage = "leverage" if case.model.geometry is case.model.base else "unweighted leverage"
        return (
            f"{'Its' if one else 'Their'} predictors are far from those of the other rows "
            f"({leverage} {up_to}{number(hat.max(), 2)}, against {number(usual, 2)} on average)."
        )
    size = number(np.abs(measures["studentized"]).max(), 2)
    return (
        f"{case.outcome} is far from what the other rows predict ({up_to}{size} standard errors)."
    )

"""A few unusual rows that create or hide an overlap, or move a conclusion."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from unknot.collinearity.vif import inflation
from unknot.data.variables import Array
from unknot.diagnostics.influence import extremes, most_extreme
from unknot.findings.actions import command
from unknot.findings.case import Case
from unknot.findings.groups import overlapping
from unknot.inference.distributions import drop_test, f_tail, two_sided
from unknot.inference.kinds import infer
from unknot.models.estimators import LEAST_SQUARES
from unknot.models.families.linear import LINEAR
from unknot.models.model import Model
from unknot.models.residuals import LEVERAGE_ONE
from unknot.models.rows import leaving_out
from unknot.output.finding import Finding
from unknot.output.old_table import OldTable
from unknot.output.words import listed, number

_MOST_ROWS = 5
_P_CHANGE = 10
"""A p-value that crosses the line must also change this many times, or little has moved."""


def influential_rows(
    case: Case, earlier: Sequence[Finding], measured: dict[str, Array] | None = None
) -> list[Finding]:
    """`measured` holds the influence of every row, if that is already known."""
    if case.model.borrowed:  # Its predictors can be examined without a refit of that kind.
        case = replace(
            case,
            model=replace(case.model, fit=case.model.base, family=LINEAR, estimator=LEAST_SQUARES),
        )
    model = case.model
    if model.df_residual < 5 or model.rank < 2:
        return []
    count = 2 * _MOST_ROWS
    fitted = extremes(measured, count) if measured else most_extreme(model, count)
    # A generalized fit's weights give ordinary rows a high leverage, so judge it without them.
    plain = most_extreme(replace(model, converged=False), count) if model.generalized else fitted
    blamed = [row for each in earlier if each.code == "broken_identity" for row in each.rows]
    tied = case.terms_with(name for f in earlier if f.code == "dependency" for name in f.variables)
    searches = [({key: plain[key] for key in ("row", "hat")}, _remote_sets)]
    if case.has_effects and model.converged:
        searches.append((fitted, _outlying_sets))
    tried: list[list[int]] = [[]]
    for every, suspects in searches:
        measures = {key: values[~np.isin(every["row"], blamed)] for key, values in every.items()}
        for chosen in suspects(case, measures):
            if (rows := sorted(measures["row"][chosen].tolist())) in tried:
                continue
            tried.append(rows)
            if (rest := leaving_out(model, rows)) and (found := _changes(case, rest, tied)):
                evidence = {key: values[chosen] for key, values in measures.items()}
                return [_finding(case, rows, *found, evidence)]
    return []


def _remote_sets(case: Case, measures: dict[str, Array]) -> list[Array]:
    """Rows of a higher leverage than normal predictors would give to any, fewest first."""
    model, slopes, hat = case.model, case.model.rank - 1, measures["hat"]
    with np.errstate(all="ignore"):
        distance = model.df_residual * (hat - 1 / model.n) / (slopes * (1 - hat))
    remote = f_tail(distance, slopes, model.df_residual) < case.limits.alarm / model.n
    order = np.argsort(-hat, kind="stable")[: np.count_nonzero(remote)]
    sets = [*order[:3, None], *(order[:size] for size in range(2, _MOST_ROWS + 1))]
    # Rows cannot change a VIF k-fold unless their leverages add up to 1 - 1/k.
    return [each for each in sets if hat[each].sum() >= 1 - 1 / case.limits.vif_change]


def _outlying_sets(case: Case, measures: dict[str, Array]) -> list[Array]:
    """Rows with a larger residual than chance would give to any, and enough pull to matter."""
    model, studentized = case.model, measures["studentized"]
    odd = two_sided(studentized, infer(model).df - 1) < case.limits.alarm / model.n
    pull = np.nan_to_num(measures["cooks_distance"]) * model.rank
    # An outlier can also hide an effect by swelling the residual variance.
    matters = odd & ((pull >= 1) | (studentized**2 > model.df_residual / 4))
    order = np.argsort(-pull)
    return [order[matters[order]][:size] for size in range(1, 4)]


_Changes = tuple[str, list[int], dict[str, Array]]


def _changes(case: Case, rest: Model, tied: list[int]) -> _Changes | None:
    """What leaving the rows out does, to which terms, with the figures before and after."""
    model, limits = case.model, case.limits
    if model.converged != rest.converged:
        return None
    before, after = case.inflation, inflation(rest.geometry)
    with np.errstate(invalid="ignore"):
        change = plain = after.worst / before.worst
        # A generalized fit's weights move with any row, so the predictors must show it too.
        if model.geometry is not model.base or rest.geometry is not rest.base:
            plain = inflation(rest.base).worst / case.base_inflation.worst
    created = overlapping(model, before, limits.vif, limits)
    created &= np.maximum(change, plain) <= 1 / limits.vif_change
    # A factor's rarest level leaves with its row, which is no news.
    exact = np.isinf(after.worst) & _numeric(case)
    hidden = overlapping(rest, after, limits.vif, limits) | (exact & (exact.sum() > 1))
    hidden &= np.minimum(change, plain) >= limits.vif_change
    hidden[tied] = created[tied] = False  # Their formula is the cause, and has its own finding.
    for verb, changed in (("hide", hidden), ("create", created)):
        if changed.any():
            figures = {"vif": before.worst, "vif_without": after.worst}
            return verb, np.flatnonzero(changed).tolist(), figures
    if not (case.has_effects and model.converged):
        return None
    # Without rows that agree with the rest, a p-value moves only because there is less to go on.
    misfit = model.deviance - rest.deviance
    agreement = drop_test(misfit, model.n - rest.n, rest.dispersion, infer(rest).df)
    if not agreement.p_value < limits.alarm:
        return None
    p_values = np.array([case.p_values, infer(rest).term_p_values()])
    low, high = p_values.min(axis=0), p_values.max(axis=0)
    moved = (low < limits.alpha) & (high >= limits.alpha) & (high >= _P_CHANGE * low)
    estimates = [each.fit.estimates[case.design.firsts] for each in (model, rest)]
    slopes = np.array([case.is_slope(term) for term in range(len(moved))])
    moved |= slopes & (high < limits.alpha) & (estimates[0] * estimates[1] < 0)
    if not moved.any():
        return None
    shown = [np.where(slopes, case.effect(each), np.nan) for each in estimates]
    figures = {"estimate": shown[0], "p_value": p_values[0], "estimate_without": shown[1]}
    return "move", np.flatnonzero(moved).tolist(), figures | {"p_value_without": p_values[1]}


def _numeric(case: Case) -> Array:
    terms = case.design.formula.terms
    return np.array([not any(part in case.design.factors for part in term.parts) for term in terms])


def _finding(
    case: Case,
    rows: list[int],
    verb: str,
    terms: list[int],
    figures: dict[str, Array],
    measures: dict[str, Array],
) -> Finding:
    labels = [case.design.labels[term] for term in terms]
    who, verb_ending, them = ("Row", "s", "it") if len(rows) == 1 else ("Rows", "", "them")
    what = "the conclusion about" if verb == "move" else "an overlap of"
    figures = {key: values[terms] for key, values in figures.items()}
    table = {"label": labels[:8]} | {
        key: values[:8] for key, values in figures.items() if not np.isnan(values).all()
    }
    styles = {key: key.removesuffix("_without") for key in table if key.endswith("_without")}
    headings = dict.fromkeys(styles, f"without {them}")
    headings |= {"estimate": case.effect_name, "p_value_without": "p without"}
    severity = (
        "caution" if verb == "move" and not case.exposure else case.severity(terms, "caution")
    )
    shown, step = "how steady the estimates are", command(case.model, "stability")
    if case.design.outcome:
        shown = "both fits side by side"
        step = command(case.model, "residuals", options={"without": ",".join(map(str, rows))})
    return Finding(
        "influential_rows",
        severity,
        case.design.variables_of(terms),
        f"{who} {listed(rows)} {verb}{verb_ending} {what} {case.names(terms)}.",
        [OldTable(table, headings, styles), _oddity(case, measures)],
        f"Check {them} against the records. Do not drop a correct row for being unusual: report "
        f"the results with and without {them}. To see {shown}:",
        step,
        rows,
        {"effect": verb, "terms": labels, **figures, **measures},
    )


def _oddity(case: Case, measures: dict[str, Array]) -> str:
    hat, one = measures["hat"], len(measures["hat"]) == 1
    if one and hat[0] >= LEVERAGE_ONE:
        return "The fit passes through it exactly (leverage 1), so its residual gives no warning."
    up_to = "" if one else "up to "
    if "studentized" not in measures:
        usual = case.model.rank / case.model.n
        return (
            f"{'Its' if one else 'Their'} predictors are far from those of the other rows "
            f"(leverage {up_to}{number(hat.max(), 2)}, against {number(usual, 2)} on average)."
        )
    size = number(np.abs(measures["studentized"]).max(), 2)
    return (
        f"{case.outcome} is far from what the other rows predict ({up_to}{size} standard errors)."
    )

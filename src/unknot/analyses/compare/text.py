"""What a comparison of models says to its reader."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from unknot.analyses.fit.function import coefficient_table
from unknot.analyses.shared.by_column import is_shown, shortening_note
from unknot.analyses.shared.changes import likelihood_name
from unknot.analyses.shared.imputation import without_likelihood
from unknot.analyses.shared.results import callouts, columns_of, introduction, model_name
from unknot.design.columns import CONSTANT
from unknot.design.outcome import OutcomeKind
from unknot.findings.case import Case
from unknot.formula.syntax import unquoted
from unknot.inference.description import folds_are
from unknot.inference.kinds import infer
from unknot.models.model import Model, Need
from unknot.models.nesting import same_effects, same_strata, stratified_by
from unknot.models.theta import mean_log_likelihood
from unknot.output.blocks import Blocks, Section, quiet
from unknot.output.finding import Finding
from unknot.output.glossary import Format
from unknot.output.tables import Column, Columns, Interval, Spanner, Table
from unknot.output.words import capital, counted, exact_percent, listed, number, p_is, share
from unknot.selection.estimate_changes import movement
from unknot.selection.nesting import Change, name_of_test, same_baseline

_MOST_COEFFICIENTS = 40
_MOST_MOVES = 5
_LEADING = Column("model", format="count"), Column("df", "coefs")


def comparison_blocks(
    cases: Sequence[Case],
    changes: Sequence[Change],
    tables: Mapping[str, Columns],
    facts: dict[str, Any],
    findings: list[Finding],
    journal: Table | None,
) -> Blocks:
    """A journal table comes first, and takes the place of the other tables of estimates."""
    models = [case.model for case in cases]
    table = tables["models"]
    sizes = enumerate(table["n_alone"], 1)
    more = listed(f"model {at} would use {n:,}" for at, n in sizes if n > models[0].n)
    tests = [_tested(models, changes[at], at) for at in range(1, len(models))]
    if widened := [at for at, case in enumerate(cases, 1) if case.overdispersed]:
        title = cases[widened[0] - 1].judged.family.title
        tests.append(
            f"For a model whose counts are overdispersed ({listed(widened)}), moves and tests "
            f"against a smaller model use {title} errors. The tables of estimates do not."
        )
    opening: Blocks = [
        _introduction(models),
        quiet(f"All use the same rows. On its own, {more}." if more else None),
    ]
    fits: Blocks = [
        Table(table, [Column("model", "", "count"), Column("formula", "", "text")]),
        _fits(cases, table, facts["folds"]),
        Section("tests", "Each against the one before", tests) if len(models) > 1 else None,
    ]
    caveats: Blocks = [_changed_meaning(models, tables["coefficients"]), callouts(findings)]
    if journal:
        return [opening, journal, caveats, Section("fits", "How the models fit", fits)]
    moves = _moves([case.judged for case in cases])
    return [opening, fits, _coefficients(models, tables["coefficients"]), moves, caveats]


def _introduction(models: Sequence[Model]) -> Blocks:
    """That of any one model, with the reference levels and notes of all."""
    first = min(models, key=lambda model: len(stratified_by(model)))
    assert first.design.outcome
    counts = counted(len(models), model_name(first), words=True)
    subject = f"{counts} of {first.design.outcome.title}"
    return introduction(first, subject=subject, others=models)


def _fits(cases: Sequence[Case], table: Columns, folds: int) -> Blocks:
    first = cases[0].model
    if not all(same_strata(first, case.model) for case in cases):
        note = (
            "The strata differ, so the models set each event against different rows. Their "
            "likelihoods cannot be compared, nor can AIC, BIC or cross-validation. Their estimates "
            "can."
        )
        strata = {**table, "strata": [_strata(case.model) for case in cases]}
        return [Table(strata, [*_LEADING, Column("strata", format="text"), "max_vif"]), note]
    objection = against_aic(min(cases, key=lambda case: case.model.deviance))
    criteria = {} if objection else {"aic": "AIC", "bic": "BIC"}
    notes = [objection and f"AIC and BIC are left out, as {objection}."]
    if first.censored and not objection:
        notes.append("BIC counts the events, and not the rows.")
    if first.family.theta:
        notes.append("Each model has its own theta, so deviances cannot be compared.")
    if first.design.outcome and first.design.outcome.kind is OutcomeKind.ORDERED:
        notes.append("Thresholds count among the coefficients.")
    if folds:
        criteria["cv_error"] = "CV error"
        whole = folds_are(first)
        measure = first.family.measure.error_name
        notes.append(f"CV error is the {measure} on rows held out, in {folds:,} folds{whole}.")
        if first.family.theta:
            notes[-1] += " All are scored under the theta of the largest model."
        if np.isnan(table["cv_error"]).any():
            notes[-1] += " It is missing where a fold has no finite fit."
    elif reason := first.why_not(Need.OBSERVED):
        notes.append(f"There is no cross-validation, as {reason}.")
    if "within_r2" in table:
        notes.append(
            "Absorbed effects count among the coefficients and in R², but F and VIFs are within "
            "them. They rule out cross-validation."
        )
    measures = [Column("deviance", format="decimals1")]
    warning = None
    if name := likelihood_name(first):
        table = {**table, "fit": [mean_log_likelihood(case.model) for case in cases]}
        measures = [Column("fit", name, "decimals1")]
        if "theta" in table:
            measures.append(Column("theta"))
    elif first.family.normal:
        measures = [  # Three decimals, to show a change.
            Column("r2", format="fraction3"),
            Column("adj_r2", "adj. R²", "fraction3"),
            *([Column("within_r2", "within R²", "fraction3")] if "within_r2" in table else []),
            Column("test_statistic", name_of_test(first)),
        ]
        if not all(same_baseline(first, case.model) for case in cases):
            warning = "Do not compare R² or F: the intercepts or offsets differ."
        elif not first.design.formula.intercept:
            notes.append("With no written intercept, R² and F are about zero.")
    drawn = Table(table, [*_LEADING, *measures, *criteria, "max_vif"], notes=notes)
    return [drawn, _favoured(table, criteria) if len(cases) > 1 else None, warning]


def _strata(model: Model) -> str:
    return listed(map(unquoted, stratified_by(model))) or "none"


def against_aic(closest: Case) -> str:
    """Judged in the closest fit, as counts look overdispersed in any model that lacks a term."""
    model = closest.model
    if not infer(model).uses_deviance:
        return f"they do not hold under {without_likelihood(model)}"
    if model.family.log_likelihood is None:
        return f"a {model_name(model)} has no likelihood"
    return "they do not hold for overdispersed counts" if closest.overdispersed else ""


def _favoured(table: Columns, criteria: Mapping[str, str]) -> str | None:
    winners: dict[str, list[str]] = {}
    for key, name in criteria.items():
        if np.isfinite(values := table[key]).all():
            lowest = np.flatnonzero(np.isclose(values, min(values), 1e-10, 0)) + 1
            winners.setdefault(listed(lowest, "or"), []).append(name)
    best = "; ".join(f"model {which} by {listed(names)}" for which, names in winners.items())
    gap = " A gap under 2 in AIC says little." if "aic" in criteria else ""
    return f"Lowest, and so best: {best}.{gap}" if best else None


def _tested(models: Sequence[Model], change: Change, at: int) -> str:
    before, after = models[at - 1 : at + 1]
    lead = f"Model {at + 1}"
    if change.relation == "same":
        return f"{lead} gives the same fit as model {at}, so there is nothing to test."
    if change.relation == "not comparable":
        return f"{lead} has other strata than model {at}, so there is no test."
    if change.relation == "not nested":
        has_table = all(same_strata(after, each) for each in models)
        way_out = ": go by the table above" if has_table else ""
        return f"{lead} is not nested with model {at}, so there is no test{way_out}."
    new = listed(_beyond(after, before), most=4)
    old = listed(_beyond(before, after), most=4)
    if new and old:
        lead += f" has {new} in place of {old}"
    else:
        lead += f" adds {new}" if new else f" drops {old}" if old else f" is {change.relation}"
    statistic, df, df_residual, p_value = change.test
    if change.larger is None or np.isnan(p_value):
        cause = "a fit has no error left or did not converge"
        if after.spec.robust and change.larger:
            cause = "separation, an exact fit or too few clusters leave no robust errors for it"
            if not same_effects(before, after):
                cause = "a change in the absorbed effects has no robust test"
        return f"{lead}. No test is possible, as {cause}."
    degrees = f" χ²({df:,})" if df_residual == np.inf else f"({df:,}, {df_residual:,.0f})"
    test = f"{name_of_test(change.larger)}{degrees} = {number(statistic)}, {p_is(p_value)}"
    if np.isfinite(change.r2):
        test = f"R² {'-' if change.r2 < 0 else '+'}{share(abs(change.r2), 3)}, {test}"
    rough = " Separation makes this test rough." if before.separation or after.separation else ""
    return f"{lead}: {test}.{rough}"


def _beyond(model: Model, other: Model) -> list[str]:
    known = {frozenset(term.parts) for term in other.design.formula.terms}
    labels = model.design.labels
    effects = [
        f"fixed effects of {term.name}"
        for term in model.design.formula.absorbed
        if term not in other.design.formula.absorbed
    ]
    return effects + [
        term.name if label in other.design.labels else label  # factor(x) in place of x.
        for term, label in zip(model.design.formula.terms, labels, strict=True)
        if frozenset(term.parts) not in known
    ]


def _coefficients(models: Sequence[Model], table: Columns) -> Blocks:
    if not table["name"]:
        return []
    scale, level = models[0].family.scale, models[0].spec.level
    effect, low, high = scale.keys

    def estimates(n: int) -> list[Column | Interval]:
        style = _effect_format(models[0])
        interval = Interval(level, f"{low} {n}", f"{high} {n}", format=style)
        return [Column(f"{effect} {n}", scale.name, style), interval]

    def tests(n: int) -> list[Column | Interval]:
        return [Column(f"p_value {n}", "p", "p"), Column(f"essential_vif {n}", "VIF")]

    title = f"{capital(scale.name)}s, with {exact_percent(level)} intervals"
    tests_title = "P-values, with each term's VIF after any centring"
    return [
        Section("coefficients", title, _side_by_side(models, table, estimates, 2)),
        Section("p_values", tests_title, _side_by_side(models, table, tests, 4)),
    ]


def _effect_format(model: Model) -> Format:
    return "effect" if model.family.scale.is_ratio else "estimate"


def _side_by_side(
    models: Sequence[Model],
    table: Columns,
    shown: Callable[[int], Sequence[Column | Interval]],
    most: int,
) -> list[Table]:
    """A row for each coefficient, and a few models to a table. Keys end in the model's number."""
    places = {pair: at for at, pair in enumerate(zip(table["model"], _keys(models), strict=True))}
    seen = np.concatenate([np.tile(is_shown(each.design), each.n_equations) for each in models])
    places = {pair: at for pair, at in places.items() if seen[at]}
    notes = list(dict.fromkeys(shortening_note(model.design) for model in models))
    drawn = []
    filled = list(dict.fromkeys(n for n, _ in places))  # With no intercept, a model may have none.
    for start in range(0, len(filled), most):
        numbers = filled[start : start + most]
        found = [(key, table["label"][at]) for (n, key), at in places.items() if n in numbers]
        labels = dict(sorted(found, key=lambda pair: pair[0].equation))
        data = {"label": list(labels.values())}
        for n, name in product(numbers, table):
            rows = (places.get((n, key)) for key in labels)
            data[f"{name} {n}"] = [None if at is None else table[name][at] for at in rows]
        spanners = [Spanner(f"model {n}", shown(n)) for n in numbers]
        drawn.append(Table(data, ["label", *spanners], notes=notes, most=_MOST_COEFFICIENTS))
    return drawn


class _Key(NamedTuple):
    equation: int
    column: Hashable


def _keys(models: Sequence[Model]) -> list[_Key]:
    """For each row of the table of coefficients."""
    return [
        _Key(equation, model.design.columns[at].key)
        for model in models
        for equation, at in product(range(model.n_equations), model.design.reported)
    ]


def _moves(models: Sequence[Model]) -> Section | None:
    """The estimates that moved by a tenth, unless that is little beside their error."""
    scale = models[0].family.scale
    moves = []
    for n, (model, moved) in enumerate(zip(models, movement(models), strict=True), 1):
        table = coefficient_table(model)
        for row, estimate in enumerate(table["estimate"]):
            size = abs(moved["change_in_errors"][row])
            if size >= 0.5 and abs(moved["relative_change"][row]) >= 0.1:
                move = {
                    "label": table["label"][row],
                    "model": f"{moved['changed_from'][row]} to {n}",
                    "before": scale(estimate - moved["change"][row]),
                    "after": scale(estimate),
                    "size": size,
                }
                moves.append(move)
    moves.sort(key=lambda move: -move["size"])
    ends = [Column(key, format=_effect_format(models[0])) for key in ("before", "after")]
    sizes = Column("size", "in standard errors", "decimals1")
    shown = Table(columns_of(moves[:_MOST_MOVES]), ["label", "model", *ends, sizes])
    return Section("moves", "What moved most", [shown]) if moves else None


def _changed_meaning(models: Sequence[Model], table: Columns) -> str | None:
    seen = set()
    changed = []
    for at, key in enumerate(_keys(models)):
        if table["changed_from"][at] is None and key in seen:
            changed.append(table["label"][at])
        if np.isfinite(table["estimate"][at]) and key.column != CONSTANT.key:
            seen.add(key)
    names = listed(dict.fromkeys(changed), most=4)
    warning = (
        f"Not the same quantity in every model: {names}. Beside an interaction "
        "or power, a coefficient is the effect at zero, or at the reference level, only."
    )
    return warning if changed else None

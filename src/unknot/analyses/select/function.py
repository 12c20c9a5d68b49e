"""Stepwise selection of terms, with its steps on record and its p-values labelled."""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Literal, Unpack

import numpy as np

from unknot.analyses.fit.function import Fit, coefficient_table, fit_facts
from unknot.analyses.select.text import selection_blocks
from unknot.analyses.shared.forest import Series, forest
from unknot.analyses.shared.naming import Names, terms_named
from unknot.analyses.shared.obtain import obtain
from unknot.analyses.shared.results import result
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.ranking import obstacles
from unknot.formula.terms import Formula
from unknot.formula.update import with_terms
from unknot.models.building import fit_formula
from unknot.models.model import Model, Need
from unknot.models.options import ModelOptions
from unknot.models.resampling import generator, units
from unknot.models.submodels import on_rows_of
from unknot.models.subsets.trials import Terms, fit_of
from unknot.notes import Note
from unknot.output.blocks import Blocks, Chart
from unknot.output.finding import Finding
from unknot.output.tables import Columns
from unknot.progress import progress
from unknot.selection.criteria import criteria, is_quasi
from unknot.selection.nesting import NO_TEST, name_of_test
from unknot.selection.stepwise import Plan, Search

SELECTED = Note(
    "selected",
    "The terms were selected on these same rows. P-values, intervals and measures of fit ignore "
    "the selection, so they look better than they are.",
)
_STARTS = {"forward": ("null",), "backward": ("full",), "both": ("full", "null")}


@dataclass(frozen=True, eq=False, repr=False)
class Selected(Fit):
    """The selected model, with what it takes to repeat the search."""

    full: Model = field(kw_only=True)
    plan: Plan = field(kw_only=True)


def select(
    data: Any,
    formula: str | None = None,
    *,
    direction: Literal["forward", "backward", "both"] = "both",
    criterion: Literal["aic", "bic", "p"] = "aic",
    start: Literal["full", "null"] | None = None,
    keep: Names = None,
    enter: float = 0.05,
    remove: float = 0.1,
    resamples: int = 0,
    seed: int = 0,
    **options: Unpack[ModelOptions],
) -> Selected:
    """Which terms does a stepwise search keep, and how much of that is chance?

    The formula lists the candidates, and every model uses the rows that are complete in all of
    them. Factors move whole, and an interaction or power never stays without its lower terms.
    The result is the selected model, whose p-values ignore the selection.

    Args:
        direction: forward, backward or both.
        criterion: aic, bic or p. Where the likelihood cannot be trusted, QAIC and QBIC or the
            model's own tests stand in for the first two, and the result says which. For censored
            times, BIC counts the events.
        start: Where a search in both directions begins: full (the default) or null.
        keep: Terms that stay in the model whatever their worth, such as confounders.
        enter: With criterion p, a term enters if its p-value is below this.
        remove: With criterion p, a term leaves if its p-value is above this.
        resamples: Repeat the search on this many bootstrap resamples, and count the choices.

    Example:
        >>> import unknot as uk
        >>> found = uk.select(uk.example(), "CAL_change ~ group + PPD + GMP + plaque", keep="group")
        >>> "group" in found.facts["kept"]
        True
    """
    plan = _plan(direction, start, criterion, enter, remove)
    random = generator(seed)
    if not 0 <= resamples <= 100_000:
        raise InputError(f"resamples must be a whole number from 0 to 100,000, not {resamples!r}.")
    full = obtain(data, formula, options)
    full.require("Selection", Need.OUTCOME, Need.FORMULA)
    if resamples:
        full.require("Resampling", Need.ROWS)
    plan = replace(plan, keep=tuple(terms_named(full, keep, "keep", exactly=True)))
    if criterion == "bic":
        size = units(full).sum() if full.clusters else full.sample_size
        plan = replace(plan, penalty=np.log(size))
    _check(full, plan)
    search = Search(Case(full).judged, plan)
    kept = search.steps[-1].terms
    model = _selected(full, kept)
    tables = {"steps": _step_table(full, search), "coefficients": coefficient_table(model)}
    facts = _facts(search, model) | {"resamples": resamples} | fit_facts(model)
    if resamples:
        chosen = search.resampled(random, progress(range(resamples), "Bootstrap"))
        tables["frequencies"], counts = _frequencies(full, kept, chosen)
        facts |= counts | {"seed": seed, "resamples_failed": resamples - len(chosen)}
    findings = _obstacles(full, model)

    def blocks() -> Blocks:
        return selection_blocks(full, search.model, model, tables, facts, findings)

    def charts() -> dict[str, Chart]:
        remark = "They ignore the selection, so are too narrow."
        return forest("Estimates after selection", [Series("selected", model)], remark=remark)

    made = result("select", model, tables, findings, blocks, facts, charts)
    return Selected(**vars(made), full=full, plan=plan)


def _plan(direction: str, start: str | None, criterion: str, enter: float, remove: float) -> Plan:
    if (start := start or _STARTS[direction][0]) not in _STARTS[direction]:
        raise InputError(f"A {direction} search cannot start from {start}. Use direction both.")
    for option, level in (("enter", enter), ("remove", remove)):
        if not 0 < level < 1:
            raise InputError(f"{option} is a p-value, between 0 and 1, not {level!r}.")
    if criterion != "p" and (enter, remove) != (0.05, 0.1):
        raise InputError(
            f"enter and remove are p-values, which {criterion} ignores. Use criterion p."
        )
    if direction == "both" and enter > remove:
        raise InputError(
            f"enter ({enter:g}) is above remove ({remove:g}), so a term could enter only to leave "
            "again. Raise remove."
        )
    return Plan(direction, start, criterion, enter, remove)


def _check(full: Model, plan: Plan) -> None:
    if sum(full.design.df[list(plan.keep)]) + full.design.formula.intercept >= full.n:
        raise InputError(f"{full.n:,} rows are too few for the terms in keep. Keep fewer.")
    exact = f"With every term in, the model fits its {full.n:,} rows exactly"
    if not full.df_residual and plan.start == "full":
        raise InputError(
            f"{exact}, so a search cannot start there. Use direction forward, or fewer terms."
        )
    if not full.df_residual and plan.criterion != "p" and is_quasi(full):
        raise InputError(f"{exact}, which leaves no dispersion for QAIC or QBIC. Use criterion p.")
    if not full.settled:
        raise InputError("The model with every term in does not converge. Try fewer terms.")


def _selected(full: Model, terms: Terms) -> Model:
    formula = with_terms(full.design.formula, terms)
    if not (terms or formula.intercept):
        raise InputError("No term is selected, and without an intercept no model is left. Add one.")
    return fit_formula(full.spec, on_rows_of(marked_as_selected(formula), full), full.source)


def marked_as_selected(formula: Formula) -> Formula:
    """With a note that every later analysis repeats."""
    return replace(formula, notes=tuple(dict.fromkeys((SELECTED, *formula.notes))))


def _obstacles(full: Model, selected: Model) -> list[Finding]:
    """Constants and dependencies shape the search. Separation matters only if it is left."""
    left = [each for each in obstacles(Case(selected)) if each.code in ("separation", "assumption")]
    covered = {"separation", *(each.code for each in left)}
    shaping = [
        replace(each, headline=f"With every candidate in: {each.headline}")
        for each in obstacles(Case(full))
        if each.code not in covered
    ]
    return shaping + left


def _moves(search: Search) -> list[tuple[int, bool]]:
    """Each term that moved, and whether it entered."""
    return [(at, at in terms) for at, terms, _ in search.steps if at is not None]


def _facts(search: Search, selected: Model) -> dict[str, Any]:
    design = search.model.design
    names = design.names
    return {
        "kept": list(selected.design.names),
        "dropped": [name for at, name in enumerate(names) if at not in search.steps[-1].terms],
        "moves": [f"{'+' if added else '-'} {names[at]}" for at, added in _moves(search)],
        "candidates": design.formula.text,
        **vars(search.plan),
        "keep": [names[at] for at in search.plan.keep],
        "penalty": None if search.plan.criterion == "p" else search.plan.penalty,
        "judged_by": search.judged_by,
        "step_test": name_of_test(search.model),
        "untested": [names[at] for at in search.untested()],
        "p_values": "ignore the selection",
    }


def _step_table(full: Model, search: Search) -> Columns:
    design, steps = full.design, search.steps
    trials = [step.trial for step in steps]
    tests = [NO_TEST, *(search.test(*pair) for pair in pairwise(steps))]
    moves = _moves(search)
    table: dict[str, Any] = {
        "step": list(range(len(steps))),
        "action": ["start", *("add" if added else "drop" for _, added in moves)],
        "term": [None, *(design.names[at] for at, _ in moves)],
        "df": [None, *(test.df for test in tests[1:])],
        "deviance": np.array([trial.deviance for trial in trials]),
    }
    if full.family.theta:  # As in R, each step's deviance is under its own theta.
        fits = (fit_of(full, step.terms) for step in steps)
        table["deviance"] = np.array([each.deviance if each else np.nan for each in fits])
    for key, penalty in (("aic", 2), ("bic", np.log(full.sample_size))):
        table[key] = criteria(full, trials, penalty, quasi=False)
        if is_quasi(search.model):
            table[f"q{key}"] = criteria(search.model, trials, penalty, quasi=True)
    return table | {
        "statistic": np.array([test.statistic for test in tests]),
        "p_value": np.array([test.p_value for test in tests]),
        "label": [None, *(design.labels[at] for at, _ in moves)],
    }


def _frequencies(full: Model, kept: Terms, chosen: list[Terms]) -> tuple[Columns, dict[str, Any]]:
    places = range(len(full.design.spans))
    sets = list(map(frozenset, chosen))
    total = len(sets) or np.nan
    table = {
        "term": list(full.design.names),
        "kept": [at in kept for at in places],
        "frequency": np.array([sum(at in each for each in sets) for at in places]) / total,
        "label": list(full.design.labels),
    }
    return table, {"same_model": sets.count(frozenset(kept)) / total, "n_models": len({*sets})}

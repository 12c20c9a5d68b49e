"""The consequence of each choice of predictors, before it is made."""

from collections.abc import Sequence
from itertools import count, product
from typing import Any, Unpack

import numpy as np

from unknot.analyses.sensitivity.changes import Change, additions, drops
from unknot.analyses.sensitivity.text import CAUTION, NOT_TRIED, sensitivity_blocks
from unknot.analyses.shared.by_column import in_equation
from unknot.analyses.shared.naming import Names, terms_named
from unknot.analyses.shared.obtain import obtain
from unknot.analyses.shared.results import Analysis, columns_of, result
from unknot.collinearity.vif import inflation
from unknot.data.variables import Array
from unknot.design.columns import Column
from unknot.engine.passes import small_matrices
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.ranking import obstacles
from unknot.inference.kinds import infer
from unknot.models.equations import category_of, equations
from unknot.models.model import Model, Need
from unknot.models.options import ModelOptions
from unknot.output.blocks import Blocks
from unknot.output.tables import Columns
from unknot.progress import progress

_WORK = 3e9
"""What all the refits may cost, unless their number is given: a few seconds."""
_FIGURES = ("estimate", "std_error", "ci_low", "ci_high", "p_value")

_Row = dict[str, Any]


def sensitivity(
    data: Any,
    formula: str | None = None,
    *,
    exposure: Names = None,
    candidates: Names = None,
    refits: int | None = None,
    **options: Unpack[ModelOptions],
) -> Analysis:
    """What would dropping each term, or adding each other variable, do to the effect of interest?

    Each row is the fit that the changed formula would give, under the same options, so a variable
    with gaps changes the rows too. It has the exposure's effect and interval, and the largest VIF.
    The intervals and p-values ignore the search: choose by what is known of the subject.

    `estimate` is on the scale of the link, and `effect` as it is reported, such as an odds ratio.
    `shift` is the relative change in `estimate`, and `width_ratio` the ratio of its intervals'
    widths. If not all can be tried, drops, from the largest VIF down, take turns with additions.

    Args:
        exposure: The predictors whose effects are the question. With none, only VIFs are given.
        candidates: The variables to try adding. By default, all others but empty ones and
            identifiers.
        refits: The most changes to try. By default, as many as take a few seconds for data of
            this size.

    Example:
        >>> import unknot as uk
        >>> found = uk.sensitivity(uk.example(), "CAL_change ~ group + CAL", exposure="group",
        ...                        candidates="PPD")
        >>> found.table.select("change", "term").rows()
        [('none', None), ('drop', 'CAL'), ('add', 'PPD')]
    """
    if refits is not None and refits < 0:
        raise InputError(f"refits cannot be negative, and is {refits}.")
    model = obtain(data, formula, options)
    model.require("Trying other models", Need.SUBMODELS)
    exposed = terms_named(model, exposure, "exposure", exactly=True)
    if exposed:
        model.require("Following an exposure's effect", Need.OUTCOME)
    design = model.design
    columns = design.columns_of(exposed)
    as_it_is = _rows(model, columns, Change("none", None, "", None), model)
    changes = [*drops(model, exposed), *additions(model, candidates)]
    rows, not_tried = list(as_it_is), 0
    with small_matrices(len(design.columns)):
        for change, affordable in zip(
            progress(changes, "Refits"), _affordable(changes, refits), strict=True
        ):
            not_tried += bool(change.neighbour and not affordable)
            rows += _tried(model, columns, change, affordable)
    table = _compared(model, columns_of(rows), len(as_it_is))
    facts = {
        "exposure": [design.names[at] for at in exposed],
        "effect_scale": model.family.scale.name,
        "not_tried": not_tried,
        "caution": CAUTION,
    }
    findings = obstacles(Case(model))

    def blocks() -> Blocks:
        return sensitivity_blocks(model, table, facts, findings)

    return result("sensitivity", model, {"sensitivity": table}, findings, blocks, facts)


def _affordable(changes: Sequence[Change], refits: int | None) -> list[bool]:
    """By the size of the work and not by the clock, so that the result can be reproduced."""
    counters = {"drop": count(), "add": count()}
    turns = [next(counters[each.change]) for each in changes]
    left, affordable = _WORK if refits is None else refits, [False] * len(changes)
    for at in np.argsort(turns, kind="stable"):
        if (neighbour := changes[at].neighbour) is None:
            continue
        if (cost := neighbour.cost if refits is None else 1) <= left:
            affordable[at] = True
            left -= cost
    return affordable


def _tried(model: Model, columns: Array, change: Change, affordable: bool) -> list[_Row]:
    if change.neighbour is None:
        return _rows(model, columns, change, None)
    if not affordable:
        return _rows(model, columns, change._replace(note=NOT_TRIED), None)
    try:
        return _rows(model, columns, change, change.neighbour.fit())
    except InputError as error:
        return _rows(model, columns, change._replace(note=str(error)), None)


def _rows(model: Model, columns: Array, change: Change, other: Model | None) -> list[_Row]:
    """One for each of the exposure's columns in each equation or, with no exposure, just one."""
    head = {"change": change.change, "term": change.term, "term_label": change.label}
    tail = {**_collinearity(other), "n": other and other.n, "same_meaning": change.same_meaning}
    if not len(columns):
        blank = {"name": None, "label": None, **dict.fromkeys(_FIGURES, np.nan)}
        return [head | blank | tail | {"note": change.note}]
    wanted = [model.design.columns[at] for at in columns]
    found = _estimates(other, wanted) if other else {}
    rows = []
    for equation, column in product(equations(model), wanted):
        category = category_of(equation)
        figures = found.get((category, column.name), dict.fromkeys(_FIGURES, np.nan))
        note = change.note
        if other and np.isnan(figures["estimate"]):
            note = f"{note} The effect has no unique, finite estimate in this model.".strip()
        elif other and other.fits_perfectly():
            note = f"{note} This model fits the outcome exactly, so it has no interval.".strip()
        names = {"name": column.name, "label": in_equation(equation, column.label)}
        outcome = {"outcome": category} if category else {}
        rows.append(head | outcome | names | figures | tail | {"note": note})
    return rows


def _estimates(other: Model, wanted: Sequence[Column]) -> dict[Any, _Row]:
    """A column counts only with the same reference level, which lost rows may have taken away."""
    places = {(each.name, each.label): at for at, each in enumerate(other.design.columns)}
    keys = [key for each in wanted if (key := (each.name, each.label)) in places]
    if not keys:
        return {}
    found = {}
    for equation in equations(other):
        table = infer(equation).combination(np.eye(len(keys)), np.array([places[k] for k in keys]))
        for at, (name, _) in enumerate(keys):
            found[category_of(equation), name] = {key: table[key][at] for key in _FIGURES}
    return found


def _collinearity(model: Model | None) -> _Row:
    if model is None or np.isnan(vifs := inflation(model.geometry).vif).all():
        return {"max_vif": np.nan, "max_vif_term": None}
    worst = int(np.nanargmax(vifs.round(9)))
    return {"max_vif": vifs[worst], "max_vif_term": model.design.labels[worst]}


def _compared(model: Model, rows: Columns, own: int) -> dict[str, Any]:
    """With each row set against its like among the first `own`, which are the model's own."""
    table = dict(rows) | {key: np.array(rows[key], float) for key in (*_FIGURES, "max_vif")}
    estimates, widths = table["estimate"], table["ci_high"] - table["ci_low"]
    comparable = np.where(table.pop("same_meaning"), 1, np.nan)
    scale, notes = model.family.scale, table.pop("note")
    with np.errstate(all="ignore"):
        return table | {
            "effect": scale(estimates),
            "effect_low": scale(table["ci_low"]),
            "effect_high": scale(table["ci_high"]),
            "shift": comparable * estimates / np.resize(estimates[:own], len(estimates)) - 1,
            "width_ratio": comparable * widths / np.resize(widths[:own], len(widths)),
            "rows_lost": [None if n is None else model.n - n for n in table["n"]],
            "note": [note or None for note in notes],
        }

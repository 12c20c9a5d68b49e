"""What a comparison of models says to its reader."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from unknot.analyses.shared.results import callouts, introduction, model_name
from unknot.design.columns import CONSTANT
from unknot.models.model import Model
from unknot.output.blocks import Block, Heading, Text, pick
from unknot.output.finding import Finding
from unknot.output.old_table import OldTable
from unknot.output.tables import Columns
from unknot.output.words import capital, counted, listed, number, p_is, share
from unknot.selection.estimate_changes import identity
from unknot.selection.nesting import same_baseline

_MOST_COEFFICIENTS = 40
_MOST_MOVES = 5


def comparison_blocks(
    models: Sequence[Model],
    tables: Mapping[str, Columns],
    facts: dict[str, Any],
    findings: list[Finding],
) -> list[Block]:
    table, first = tables["models"], models[0]
    said = _introduction(models)
    if more := [
        f"model {at} would use {n:,}" for at, n in enumerate(table["n_alone"], 1) if n > first.n
    ]:
        said.append(Text(f"All use the same rows. On its own, {listed(more)}.", quiet=True))
    said.append(OldTable({"step": table["model"], "text": table["formula"]}, {"step": ""}))
    said += _fits(models, table, facts["folds"])
    if len(models) > 1:
        said.append(Heading("Each against the one before"))
        said += [Text(_tested(models, table, at)) for at in range(1, len(models))]
    said += _coefficients(models, tables["coefficients"])
    said += _moves(models, tables["coefficients"]) + _changed_meaning(tables["coefficients"])
    return said + callouts(findings)


def _introduction(models: Sequence[Model]) -> list[Block]:
    """That of any one model, with the reference levels and notes of all."""
    first = models[0]
    assert first.design.outcome
    subject = (
        f"{counted(len(models), model_name(first), words=True)} of {first.design.outcome.title}"
    )
    factors = {node: each for model in models for node, each in model.design.factors.items()}
    notes = dict.fromkeys(note for model in models for note in model.design.formula.notes)
    variables = dict.fromkeys(name for model in models for name in model.design.formula.variables)
    formula = replace(first.design.formula, notes=(*notes,), requires=(*variables,))
    base = replace(first.base, design=replace(first.design, formula=formula, factors=factors))
    return introduction(replace(first, base=base, converged=True), subject=subject)


def _fits(models: Sequence[Model], table: Columns, folds: int) -> list[Block]:
    linear = not models[0].generalized
    own = ["r2", "adj_r2", "test_statistic"] if linear else ["deviance"]
    shown = pick(table, ["model", "df", *own, "aic", "bic", *["cv_error"] * bool(folds), "max_vif"])
    labels = {"model": "model", "df": "coefs", "adj_r2": "adj. R²", "test_statistic": "F"}
    styles = {"model": "step", "deviance": "aic", "test_statistic": "vif"}
    styles |= dict.fromkeys(("r2", "adj_r2"), "commonality")  # Three decimals, to show a change.
    said: list[Block] = [OldTable(shown, labels, styles)]
    if len(models) > 1:
        said += _favoured(table)
    if folds:
        measure = "root mean squared error" if linear else "mean deviance"
        note = f"CV error is the {measure} on rows held out, in {folds:,} folds."
        if np.isnan(table["cv_error"]).any():
            note += " It is missing where a fold has no finite fit."
        said.append(Text(note, quiet=True))
    if linear and not all(same_baseline(models[0], model) for model in models):
        said.append(Text("Do not compare R² or F: the intercepts or offsets differ."))
    elif linear and not models[0].design.formula.intercept:
        said.append(Text("With no written intercept, R² and F are about zero.", quiet=True))
    return said


def _favoured(table: Columns) -> list[Block]:
    winners: dict[str, list[str]] = {}
    for name, key in (("AIC", "aic"), ("BIC", "bic"), ("CV error", "cv_error")):
        if np.isfinite(values := table[key]).all():
            lowest = np.flatnonzero(np.isclose(values, min(values), 1e-10, 0)) + 1
            winners.setdefault(listed(lowest, "or"), []).append(name)
    best = "; ".join(f"model {which} by {listed(names)}" for which, names in winners.items())
    return [Text(f"Lowest, and so best: {best}. A gap under 2 in AIC says little.")] * bool(best)


def _tested(models: Sequence[Model], table: Columns, at: int) -> str:
    before, after = models[at - 1], models[at]
    lead, relation = f"Model {at + 1}", table["relation"][at]
    if relation == "same":
        return f"{lead} gives the same fit as model {at}, so there is nothing to test."
    if relation == "not nested":
        return f"{lead} is not nested with model {at}, so there is no test: go by AIC or CV error."
    new, old = listed(_beyond(after, before), most=4), listed(_beyond(before, after), most=4)
    if new and old:
        lead += f" has {new} in place of {old}"
    else:
        lead += f" adds {new}" if new else f" drops {old}" if old else f" is {relation}"
    df, statistic, p_value = (table[key][at] for key in ("df_change", "statistic", "p_value"))
    if np.isnan(p_value):
        return f"{lead}. No test is possible, as a fit has no error left or did not converge."
    spare = min(before.df_residual, after.df_residual)
    name = f"likelihood ratio χ²({df:,})" if after.generalized else f"F({df:,}, {spare:,})"
    gained = table["r2_change"][at]
    r2 = f"R² {'-' if gained < 0 else '+'}{share(abs(gained), 3)}, " if np.isfinite(gained) else ""
    rough = " Separation makes this test rough." * bool(before.separation or after.separation)
    return f"{lead}: {r2}{name} = {number(statistic)}, {p_is(p_value)}.{rough}"


def _beyond(model: Model, other: Model) -> list[str]:
    known = {frozenset(term.parts) for term in other.design.formula.terms}
    labels = model.design.labels
    return [
        term.name if label in other.design.labels else label  # factor(x) in place of x.
        for term, label in zip(model.design.formula.terms, labels, strict=True)
        if frozenset(term.parts) not in known
    ]


def _coefficients(models: Sequence[Model], table: Columns) -> list[Block]:
    said: list[Block] = []
    if (scale := models[0].family.scale).is_ratio:
        title = f"{capital(scale.name)}s, with 95% intervals"
        parts = {scale.keys[0]: "model {}", "ratio_low": "from", "ratio_high": "to"}
        said += [Heading(title), *_side_by_side(table, parts, 2)]
    else:
        said.append(Heading("Estimates, with standard errors"))
        said += _side_by_side(table, {"estimate": "model {}", "std_error": "SE"}, 3)
    said.append(Heading("P-values, with the essential VIF of each term"))
    said += _side_by_side(table, {"p_value": "model {}", "essential_vif": "VIF"}, 3)
    if len({*map(identity, table["label"])}) > _MOST_COEFFICIENTS:
        said.append(
            Text(f"These are the first {_MOST_COEFFICIENTS}; the table has all.", quiet=True)
        )
    return said


def _side_by_side(table: Columns, parts: dict[str, str], most: int) -> list[Block]:
    """A row for each coefficient and some columns for each model, a few models to a table."""
    keys = list(map(identity, table["label"]))
    places = {pair: at for at, pair in enumerate(zip(table["model"], keys, strict=True))}
    count, drawn = table["model"][-1], list[Block]()
    for start in range(1, count + 1, most):
        numbers = range(start, min(start + most, count + 1))
        names = {key: table["label"][at] for (n, key), at in places.items() if n in numbers}
        rows = list(names)[:_MOST_COEFFICIENTS]
        shown, labels, styles = {"label": [names[key] for key in rows]}, {}, {}
        for n, part in ((n, part) for n in numbers for part in parts):
            cells = (places.get((n, key)) for key in rows)
            shown[name := f"{part} {n}"] = [None if at is None else table[part][at] for at in cells]
            labels[name], styles[name] = parts[part].format(n), part
        drawn.append(OldTable(shown, labels, styles))
    return drawn


def _moves(models: Sequence[Model], table: Columns) -> list[Block]:
    """The estimates that moved by a tenth, unless that is little beside their error."""
    sizes = np.abs(table["change_in_errors"])
    large = np.flatnonzero((np.abs(table["relative_change"]) >= 0.1) & (sizes >= 0.5))
    said: list[Block] = []
    if len(large):
        rows = large[np.argsort(-sizes[large], kind="stable")][:_MOST_MOVES].tolist()
        now, moved = (np.array(table[key])[rows] for key in ("estimate", "change"))
        with np.errstate(over="ignore"):
            before, after = (
                np.exp([now - moved, now]) if models[0].generalized else (now - moved, now)
            )
        shown = {
            **pick(table, ["label"], rows),
            "text": [f"{table['changed_from'][at]} to {table['model'][at]}" for at in rows],
            "before": before,
            "after": after,
            "moved": sizes[rows],
        }
        style = "odds_ratio" if models[0].generalized else "estimate"
        styles = {"before": style, "after": style, "moved": "index"}
        labels = {"text": "model", "moved": "in standard errors"}
        said += [Heading("What moved most"), OldTable(shown, labels, styles)]
    return said


def _changed_meaning(table: Columns) -> list[Block]:
    seen, changed = set(), dict[str, None]()
    for at, label in enumerate(table["label"]):
        if table["changed_from"][at] is None and identity(label) in seen:
            changed[label] = None
        if np.isfinite(table["estimate"][at]) and label != CONSTANT.label:
            seen.add(identity(label))
    warning = (
        f"Not the same quantity in every model: {listed(changed, most=4)}. Beside an interaction "
        "or power, a coefficient is the effect at zero, or at the reference level, only."
    )
    return [Text(warning)] * bool(changed)

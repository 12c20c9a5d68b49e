"""How a penalized or component fit is put into words."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from unknot.models.model import Model
from unknot.output.blocks import Block, Heading, Text, pick
from unknot.output.old_table import OldTable
from unknot.output.tables import Columns, Table
from unknot.output.words import counted, number, share
from unknot.remedy.shrinkage.tuning import Tuned

_MOST_SHOWN = 40

_COLUMNS = {
    "ordinary": ("ordinary fit", "estimate"),
    "ridge_vif": ("ridge VIF", "vif"),
    "effective_df": ("effective df", "statistic"),
    "nonzero": ("columns kept", "count"),
    "deviance_explained": ("deviance explained", "r2"),
    "cv_std_error": ("its std. error", "std_error"),
    "component": ("component", "count"),
    "x_variance_share": ("of the predictors", "commonality"),
    "y_variance_share": ("of the outcome", "commonality"),
}


@dataclass(frozen=True)
class Choice:
    """What was asked for."""

    kind: str
    title: str
    key: str
    """What the setting is called: `penalty` or `components`."""
    given: float | None
    rule: str
    folds: int
    seed: int
    nested: bool


def drawn(columns: Columns) -> Table:
    labels = {key: label for key, (label, _) in _COLUMNS.items()}
    return OldTable(columns, labels, {key: style for key, (_, style) in _COLUMNS.items()})


def largest(sizes: Any) -> list[int]:
    """The positions of as many as can be shown, in their own order."""
    return sorted(np.argsort(-np.abs(sizes), kind="stable")[:_MOST_SHOWN].tolist())


def coefficient_blocks(model: Model, table: Columns) -> list[Block]:
    keys = [
        "label",
        "estimate",
        model.family.scale.keys[0] if model.generalized else "standardized",
    ]
    keys += [key for key in ("ordinary", "ridge_vif") if not np.isnan(table.get(key, np.nan)).all()]
    sizes = np.nan_to_num(table["standardized"], nan=np.inf)
    rows = [at for at in largest(sizes) if sizes[at] or len(sizes) <= _MOST_SHOWN]
    said: list[Block] = [drawn(pick(table, keys, rows))]
    if len(rows) < len(sizes):
        hidden = counted(len(sizes) - len(rows), "coefficient")
        size = "smaller (per SD)" if len(rows) < np.count_nonzero(sizes) else "zero"
        said.append(Text(f"Not shown, as {size}: {hidden}. The table has all.", quiet=True))
    return said


def choice_text(model: Model, choice: Choice, tuned: Tuned, facts: dict[str, Any]) -> list[Block]:
    setting = (
        f"Penalty {number(tuned.setting)}"
        if choice.key == "penalty"
        else f"With {counted(int(tuned.setting), 'component')}"
    )
    folds = facts.get("folds")
    test = "leave-one-out cross-validation"
    test = test if folds == model.n else f"{folds}-fold cross-validation (seed {choice.seed})"
    how = {
        "given": "as given",
        "min": f"the best in {test}",
        "1se": f"the simplest fit within one standard error of the best in {test}",
        "gcv": "the best by generalized cross-validation",
    }
    said = [f"{setting}, {how[facts['rule']]}.", _fit_text(model, facts)]
    if tuned.curve and np.isfinite(error := facts["cv_error"]):
        unit = "mean deviance" if model.generalized else "root mean square"
        source = f" in {test}" * (facts["rule"] in ("given", "gcv"))
        said.append(f"Error on held-out rows{source}: {number(error, 4)} ({unit}).")
        if choice.nested:
            honest = number(facts["nested_cv_error"], 4)
            said.append(f"With the choice repeated inside each fold: {honest}.")
        elif facts["rule"] == "min" and tuned.at:
            said.append("Being the least of many, that is a little flattering.")
    if choice.given is None and tuned.at == 0:
        said.append("These predictors did not clearly improve on predicting without them.")
    elif choice.given is None and tuned.at == len(tuned.settings) - 1:
        said.append("That is the least shrinkage tried, so shrinking gains little here.")
    if np.isnan(tuned.deviances).any():
        said.append("The path ends early: with less shrinkage, the outcomes are separated.")
    caveat = (
        "The method trades bias for steadier predictions, so these estimates are not adjusted "
        "effects, and ordinary p-values and intervals do not apply."
    )
    return [Text(" ".join(said)), Text(caveat, quiet=True)]


def _fit_text(model: Model, facts: dict[str, Any]) -> str:
    ordinary = 1 - model.deviance / model.null_deviance
    beside = f" (ordinary fit {share(ordinary)})" if model.converged and model.df_residual else ""
    if model.generalized:
        return f"Share of deviance explained {share(facts['deviance_explained'])}{beside}."
    about = "" if model.design.formula.intercept else " about zero"
    return f"R²{about} {share(facts['r2'])}{beside}."


def path_blocks(choice: Choice, tuned: Tuned, path: Columns) -> list[Block]:
    count = int(np.isfinite(tuned.deviances).sum())
    spaced = np.linspace(0, count - 1, count if count <= 12 else 6).round().astype(int)
    rows = sorted({*spaced.tolist(), tuned.at})
    wanted = ("effective_df", "nonzero", "max_vif", "r2", "deviance_explained")
    keys = [choice.key, *(key for key in (*wanted, "cv_error", "cv_std_error") if key in path)]
    marks = {"text": ["← used" * (at == tuned.at) for at in rows]}
    some = f" ({len(rows)} of {len(tuned.settings):,} steps)" * (len(rows) < len(tuned.settings))
    return [
        Heading(f"The path, simplest fit first{some}"),
        drawn({**pick(path, keys, rows), **marks}),
    ]

"""What a stepwise selection says to its reader."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from unknot.analyses.fit.text import coefficients_drawn, fit_summary
from unknot.analyses.shared.results import callouts, introduction
from unknot.models.model import Model
from unknot.output.blocks import Block, Heading, Text, head, pick
from unknot.output.finding import Finding
from unknot.output.old_table import OldTable
from unknot.output.tables import Columns
from unknot.output.words import counted, listed, percent, plain

_MOST_STEPS = 40


def selection_blocks(
    full: Model,
    model: Model,
    tables: Mapping[str, Columns],
    facts: dict[str, Any],
    findings: list[Finding],
) -> list[Block]:
    kept, offered = model.design.labels, full.design.labels
    said = introduction(
        full, "Selection for", f", {len(kept):,} of {counted(len(offered), 'term')} kept."
    )
    said += _steps(tables["steps"], facts)
    said += [
        Heading(f"Selected: {listed(kept, most=30) or 'no term'}"),
        coefficients_drawn(model, tables["coefficients"], 0.95),
        *fit_summary(model, facts),
        Text(
            "These p-values and intervals ignore the selection: they look more certain than they "
            "are, and the estimates tend to be too large. A term that was left out may still "
            "matter, as a confounder or in place of one that it overlaps."
        ),
    ]
    if "frequencies" in tables:
        said += _frequencies(tables["frequencies"], facts)
    elif full.source.has_rows:
        said.append(Text("To see how much of this is chance, set resamples to 200.", quiet=True))
    return said + callouts(findings)


def _steps(steps: Columns, facts: dict[str, Any]) -> list[Block]:
    direction, criterion = facts["direction"], facts["criterion"]
    rule = criterion.upper()
    if criterion == "p":
        limits = [f"in below {plain(facts['enter'])}"] * (direction != "backward")
        limits += [f"out above {plain(facts['remove'])}"] * (direction != "forward")
        rule = f"p-value ({', '.join(limits)})"
    way = "in both directions" if direction == "both" else direction
    forced = f", always keeping {listed(facts['keep'])}" if facts["keep"] else ""
    origin = "all terms" if facts["start"] == "full" else "those kept" if forced else "no term"
    shown = {
        "text": [
            f"{action} {label}" if label else f"start with {origin}"
            for action, label in zip(steps["action"], steps["label"], strict=True)
        ],
        **pick(steps, ["df", "bic" if criterion == "bic" else "aic"]),
        "p_value": [None, *steps["p_value"][1:]],
    }
    count = len(steps["step"])
    said: list[Block] = [
        Heading(f"Steps {way}, by {rule}{forced}"),
        OldTable(head(shown, _MOST_STEPS)),
    ]
    if count > _MOST_STEPS:
        said.append(Text(f"The table of steps has {count - _MOST_STEPS:,} more.", quiet=True))
    if 0 in steps["df"]:
        said.append(Text("A term with 0 df only repeats others, or never varies.", quiet=True))
    return said


def _frequencies(table: Columns, facts: dict[str, Any]) -> list[Block]:
    shown = {**table, "text": ["kept" * each for each in table["kept"]]}
    order = np.argsort(-table["frequency"], kind="stable").tolist()
    said: list[Block] = [
        Heading(f"The same search on {counted(facts['resamples'], 'resample')} of the rows"),
        OldTable(
            pick(shown, ["label", "frequency", "text"], order),
            {"frequency": "chosen in"},
            {"frequency": "share"},
        ),
        Text(
            f"It ended in {counted(facts['n_models'], 'different model')}, and in the one above "
            f"{percent(facts['same_model'])} of the time. Terms that overlap split their share."
        ),
    ]
    if failed := facts["resamples_failed"]:
        said.append(Text(f"Left out: {counted(failed, 'resample')} with no fit.", quiet=True))
    return said

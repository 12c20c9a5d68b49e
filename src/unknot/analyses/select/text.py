"""What a stepwise selection says to its reader."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from unknot.analyses.fit.text import coefficients_drawn, fit_summary
from unknot.analyses.shared.imputation import without_likelihood
from unknot.analyses.shared.results import callouts, introduction
from unknot.inference.description import unit_name
from unknot.models.model import Model, Need
from unknot.output.blocks import Blocks, Section, quiet
from unknot.output.finding import Finding
from unknot.output.tables import Column, Columns, Table
from unknot.output.words import counted, listed, number, percent, plain

_MOST_STEPS = 40
_AFTER_SELECTION = (
    "These p-values and intervals ignore the selection: they look more certain than they are, and "
    "the estimates tend to be too large. A term that was left out may still matter, as a "
    "confounder or in place of one that it is collinear with."
)


def selection_blocks(
    full: Model,
    judged: Model,
    selected: Model,
    tables: Mapping[str, Columns],
    facts: dict[str, Any],
    findings: list[Finding],
) -> Blocks:
    kept = selected.design.labels
    title = f"Selected: {listed(kept, most=30) or 'no term'}"
    verdict = f", {len(kept):,} of {counted(len(full.design.labels), 'term')} kept."
    has_estimates = len(selected.design.reported) > 0
    estimates = coefficients_drawn(selected, tables["coefficients"]) if has_estimates else None
    return [
        introduction(full, "Selection for", verdict),
        _steps(tables["steps"], facts, _substitutes(full, judged, facts)),
        Section("selected", title, [estimates, fit_summary(selected, facts), _AFTER_SELECTION]),
        _frequencies(full, tables.get("frequencies"), facts),
        callouts(findings),
    ]


def _steps(steps: Columns, facts: dict[str, Any], remarks: str) -> Section:
    direction, judged_by = facts["direction"], facts["judged_by"]
    rule = judged_by.upper()
    figure = Column(judged_by, rule, "decimals1")
    if judged_by == "p_value":
        enter = f"in below {plain(facts['enter'])}"
        remove = f"out above {plain(facts['remove'])}"
        limits = {"forward": enter, "backward": remove, "both": f"{enter}, {remove}"}
        rule = f"p-value ({limits[direction]})"
    elif judged_by == "chi_squared":
        rule = f"{facts['step_test']} tests"
    if judged_by in ("p_value", "chi_squared"):
        figure = Column("statistic", "F" if facts["step_test"].endswith("F") else "χ²")
    way = "in both directions" if direction == "both" else direction
    forced = f", always keeping {listed(facts['keep'])}" if facts["keep"] else ""
    origin = "all terms" if facts["start"] == "full" else "those kept" if forced else "no term"
    moves = map("{} {}".format, steps["action"][1:], steps["label"][1:])
    shown = {**steps, "text": [f"start with {origin}", *moves]}
    shown |= {key: [None, *steps[key][1:]] for key in ("statistic", "p_value")}
    notes = [
        f"P-values are from {facts['step_test']} tests.",
        "A term with 0 df only repeats others, or never varies." if 0 in steps["df"] else None,
    ]
    table = Table(shown, ["text", "df", figure, "p_value"], notes=notes, most=_MOST_STEPS)
    taken = table if facts["moves"] else f"The search began with {origin}, and took no step."
    return Section("steps", f"Steps {way}, by {rule}{forced}", [taken, remarks])


def _substitutes(full: Model, judged: Model, facts: dict[str, Any]) -> str:
    """What stood in for the usual criterion or test, and why."""
    asked = facts["criterion"].upper()
    said = []
    if judged is not full:
        said.append(f"As the counts are overdispersed, the search is {judged.family.title}.")
    if facts["judged_by"] in ("qaic", "qbic"):
        said.append(
            f"Q{asked} stands in for {asked}: it divides the deviance by the dispersion with "
            f"every term in, {number(judged.dispersion)}."
        )
    elif facts["judged_by"] == "chi_squared":
        under = without_likelihood(judged)
        statistic = "F times its df" if facts["step_test"].endswith("F") else "χ²"
        units = "events" if judged.censored and not judged.clusters else unit_name(judged)
        penalty = f"{number(facts['penalty'])}, the log of the number of {units},"
        said.append(
            f"{asked} does not hold under {under}. In its place, a term stays or enters if its "
            f"{statistic} is above {penalty if asked == 'BIC' else 2} for each df."
        )
    elif facts["judged_by"] == "bic" and judged.censored:
        said.append("BIC counts the events, and not the rows.")
    if judged.family.theta:
        said.append("Theta is estimated afresh in each model.")
    if facts["untested"]:
        said.append(
            f"Not moved, for want of a test: {listed(facts['untested'])}. Separation, an exact fit "
            "or too few clusters can leave none."
        )
    return " ".join(said)


def _frequencies(full: Model, table: Columns | None, facts: dict[str, Any]) -> Blocks:
    if table is None:
        advice = "To see how much of this is chance, set resamples to 200."
        return quiet(advice if full.has(Need.ROWS) else None)
    failed = facts["resamples_failed"]
    shown = Table(
        {**table, "text": ["kept" if each else "" for each in table["kept"]]},
        ["label", Column("frequency", "chosen in", "percent"), "text"],
        rows=np.argsort(-table["frequency"], kind="stable").tolist(),
        notes=[f"Left out: {counted(failed, 'resample')} with no fit." if failed else None],
    )
    ending = (
        f"It ended in {counted(facts['n_models'], 'different model')}, and in the one above "
        f"{percent(facts['same_model'])} of the time. Collinear terms split their share."
    )
    title = f"The same search on {counted(facts['resamples'], 'resample')} of the {unit_name(full)}"
    return [Section("frequencies", title, [shown, ending])]

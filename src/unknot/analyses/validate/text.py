"""What `validate` says."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from unknot.analyses.shared.resampled import resampled_units, split_subjects
from unknot.analyses.shared.results import callouts, introduction, model_name
from unknot.analyses.validate.procedures import Development
from unknot.diagnostics.validation.curves import why_no_curve
from unknot.diagnostics.validation.measures import predicts_events
from unknot.models.model import Model
from unknot.output.blocks import Blocks, Section, quiet
from unknot.output.finding import Finding
from unknot.output.tables import Column, Columns, Table
from unknot.output.words import counted, fixed, listed, number

LABELS = {
    "r2": "R²",
    "rmse": "Root mean squared error",
    "auc": "AUC",
    "concordance": "Concordance",
    "brier": "Brier score",
    "deviance_explained": "Deviance explained",
    "calibration_slope": "Calibration slope",
    "calibration_intercept": "Calibration intercept",
    "nagelkerke_r2": "Nagelkerke's R²",
}
_IN_A_SENTENCE = {
    "r2": "an R²",
    "auc": "an AUC",
    "concordance": "a concordance",
    "brier": "a Brier score",
    "deviance_explained": "a share of deviance explained",
}
_NEAR_ONE = 0.1
"""A calibration slope of 0.9 is the usual bound on overfitting (Riley and others, 2019)."""
_FEW_EVENTS = 100
"""The usual least for a validation in new rows (Collins and others, 2016)."""

Facts = Mapping[str, Any]


def validation_blocks(
    development: Development, table: Columns, facts: Facts, findings: list[Finding]
) -> Blocks:
    model = development.model
    is_new = facts["validated_by"] == "new_data"
    remarks = _on_new_rows(model, facts) if is_new else _on_resamples(development, facts)
    reason = why_no_curve(model)
    heading, *particulars = introduction(model, "Validation of", subject=_subject(development))
    return [
        heading,
        Section("summary", "", [_summary(table, facts, is_new), *remarks]),
        Section("validation", "", [_table(development, table, facts, is_new)]),
        quiet(f"There is no calibration plot, as {reason}." if reason else None),
        particulars,
        callouts(findings),
    ]


def _subject(development: Development) -> str:
    model, outcome = development.model, development.model.design.outcome
    assert outcome
    if development.shrunk is None:
        return ""
    return f"the shrunk {model_name(model)} of {outcome.title}"


def _summary(table: Columns, facts: Facts, is_new: bool) -> str:
    values = table["apparent"][0], table["corrected"][0]
    before, after = (fixed(each, 3) for each in values)
    measure = _IN_A_SENTENCE[table["measure"][0]]
    if is_new:
        said = f"In {counted(facts['n_new'], 'new row')} the model has {measure} of {after}"
    else:
        said = f"In new rows like these, the model can be expected to have {measure} of {after}"
    slope = table["corrected"][table["measure"].index("calibration_slope")]
    return f"{said}, against {before} in the rows that it was fitted to. {_on_slope(slope, is_new)}"


def _on_slope(slope: float, is_new: bool) -> str:
    if np.isnan(slope):
        return (
            "It has no calibration slope, as its predictions do not vary or separate the outcomes."
        )
    meaning = "close to the ideal of 1"
    if (shown := round(slope, 2)) <= 0:
        meaning = "so higher predictions do not go with higher outcomes"
    elif shown < 1 - _NEAR_ONE:
        meaning = "so its predictions are too extreme: the high ones too high, and the low too low"
    elif shown > 1 + _NEAR_ONE:
        meaning = "so its predictions vary less than they should"
    return f"Its calibration slope {'there ' if is_new else ''}is {fixed(slope)}, {meaning}."


def _on_resamples(development: Development, facts: Facts) -> Iterator[str | None]:
    if development.hides_selection:
        yield (
            "The terms came from an earlier selection on these rows, which is not repeated, so "
            "the corrected figures are still too good. Validate the result of that selection."
        )
    if failed := facts["resamples_failed"]:
        separated = facts["resamples_separated"]
        causes = {"had infinite estimates": separated, "could not be fitted": failed - separated}
        counts = listed(f"{count:,} {cause}" for cause, count in causes.items() if count)
        yield (
            f"Of {facts['resamples']:,} resamples, {counts}. These are left out, so the optimism "
            "may be understated."
        )
    yield split_subjects(development.full)


def _on_new_rows(model: Model, facts: Facts) -> Iterator[str]:
    if "mean_observed" in facts:
        means = facts["mean_predicted"], facts["mean_observed"]
        if predicts_events(model):
            yield f"The mean predicted risk is {means[0]:.1%}, and the observed {means[1]:.1%}."
        else:
            predicted, observed = (number(each, 4) for each in means)
            yield f"The mean prediction is {predicted}, and the mean outcome {observed}."
    if (events := facts.get("n_new_events", _FEW_EVENTS)) < _FEW_EVENTS:
        yield f"The new rows have only {counted(events, 'event')}, so these figures are imprecise."
    if dropped := facts["n_new_dropped"]:
        causes = [f"{count:,} without {name}" for name, count in facts["new_missing"].items()]
        why = f" ({listed(causes, most=6)})" if causes else ""
        yield (
            f"Left out of the new data: {counted(dropped, 'row')} with a missing value or a level "
            f"that the model has not seen{why}."
        )
    if model.spec.subset is not None:
        yield "The model's subset is not applied to the new rows."
    yield from facts["new_notes"]


def _table(development: Development, table: Columns, facts: Facts, is_new: bool) -> Table:
    headings = {"apparent": "apparent", "optimism": "optimism", "corrected": "corrected"}
    if is_new:
        headings = {"apparent": "rows fitted", "corrected": "new rows"}
    cells = {key: list(map(_cell, table["measure"], table[key])) for key in headings}
    notes = [] if is_new else list(_method(development, facts))
    if "nagelkerke_r2" in table["measure"]:
        notes.append("Nagelkerke's R² is that of the predictions once they are recalibrated.")
    columns = [Column(key, heading, "decimals3") for key, heading in headings.items()]
    return Table({"label": table["label"], **cells}, ["label", *columns], notes=notes)


def _cell(measure: str, value: float) -> str | float:
    """An error is in the outcome's units, which may be tiny."""
    return number(value) if measure == "rmse" and abs(value) < 0.1 else value


def _method(development: Development, facts: Facts) -> Iterator[str]:
    full = development.full
    within = ", within strata" if full.spec.strata else ""
    repeated = f", each of which repeats {facts['repeated']}" if facts["repeated"] else ""
    yield (
        f"Optimism is from {facts['resamples']:,} bootstrap resamples of "
        f"{resampled_units(full)}{within}{repeated}."
    )
    if development.shrunk is not None and not facts["repeated"]:
        yield "The amount of shrinkage was given, and is the same in each."
    if count := facts["resamples_without_slope"]:
        yield (
            f"The calibration leaves out {counted(count, 'resample')} whose predictions did not "
            "vary, or separated the outcomes."
        )

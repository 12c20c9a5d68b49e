"""What `validate` says."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from unknot.analyses.shared.cautions import cautions
from unknot.analyses.shared.resampled import resampled_units, split_subjects
from unknot.analyses.shared.results import callouts, introduction, model_name
from unknot.analyses.validate.procedures import Development
from unknot.diagnostics.validation.curves import why_no_curve
from unknot.diagnostics.validation.measures import BOUNDED, predicts_events
from unknot.models.model import Model
from unknot.output.blocks import Blocks, Section, quiet
from unknot.output.finding import Finding
from unknot.output.tables import Column, Columns, Table
from unknot.output.words import counted, fixed, listed, number, plain
from unknot.remedy.overfitting import slope_count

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
_FEWEST_FOR_EACH = 3
"""Rows or events for each coefficient. Simulated: with fewer, the correction can be far off."""
_MANY_WITHOUT = 0.1
"""Our choice: the share of resamples without a slope from which it is not interpreted."""

Facts = Mapping[str, Any]


def validation_blocks(
    development: Development, table: Columns, facts: Facts, findings: list[Finding]
) -> Blocks:
    model = development.model
    is_new = facts["validated_by"] == "new_data"
    remarks = _on_new_rows(model, facts) if is_new else _on_resamples(development, table, facts)
    reason = why_no_curve(model)
    # No error is shown. Nor is a selection's caveat, where the figures allow for the selection.
    shown = model if is_new else development.full
    shown = replace(shown, spec=shown.spec.without_errors, survey=None)
    heading, *particulars = introduction(shown, "Validation of", subject=_subject(development))
    return [
        heading,
        Section("summary", "", [_summary(development, table, facts, is_new), *remarks]),
        Section("validation", "", [_table(development, table, facts, is_new)]),
        quiet(f"There is no calibration plot, as {reason}." if reason else None),
        particulars,
        cautions(model),
        callouts(findings),
    ]


def _subject(development: Development) -> str:
    model, outcome = development.model, development.model.design.outcome
    assert outcome
    if development.shrunk is None:
        return ""
    return f"{development.method} for the {model_name(model)} of {outcome.title}"


def _summary(development: Development, table: Columns, facts: Facts, is_new: bool) -> str:
    if development.is_null:
        nothing = "No predictor has an effect in the model, so it cannot tell rows apart by them."
        if is_new or not development.repeated:
            return nothing
        return f"{nothing} The corrected figures judge {development.repeated}, and not this model."
    values = table["apparent"][0], table["corrected"][0]
    before, after = (fixed(each, 3) for each in values)
    measure = _IN_A_SENTENCE[table["measure"][0]]
    if is_new:
        said = f"In {counted(facts['n_new'], 'new row')} the model has {measure} of {after}"
    elif _crowding(development.full):
        said = f"Corrected for optimism, the model has {measure} of {after}"
    else:
        new = "new clusters" if development.full.clusters else "new rows"
        said = f"In {new} like these, the model can be expected to have {measure} of {after}"
    slope = table["corrected"][table["measure"].index("calibration_slope")]
    return f"{said}, against {before} in the rows that it was fitted to. {_on_slope(slope, facts)}"


def _on_slope(slope: float, facts: Facts) -> str:
    if np.isnan(slope):
        return (
            "No calibration slope can be given, as predictions did not vary or separated the "
            "outcomes."
        )
    meaning = "close to the ideal of 1"
    if facts.get("resamples_without_slope", 0) > _MANY_WITHOUT * facts.get("resamples", 0):
        meaning = f"but that leaves out {facts['resamples_without_slope']:,} resamples"
    elif (shown := round(slope, 2)) <= 0:
        meaning = "so higher predictions do not go with higher outcomes"
    elif shown < 1 - _NEAR_ONE:
        meaning = "a sign of predictions that are too extreme, both the high and the low"
    elif shown > 1 + _NEAR_ONE:
        meaning = "a sign of predictions that vary less than they should"
    return f"Its calibration slope is {fixed(slope)}, {meaning}."


def _crowding(full: Model) -> str:
    """The coefficients and what they rest on, if that is too little for the bootstrap."""
    size, unit = float(full.n), "row"
    if full.censored or (predicts_events(full) and not full.design.weighted):
        size, unit = full.events, "event"
    if predicts_events(full) and unit == "event" and full.n - size < size:
        size, unit = full.n - size, "non-event"
    slopes = (len(full.design.columns) - 1) if full.overfull else slope_count(full)
    if not size < _FEWEST_FOR_EACH * slopes:
        return ""
    return f"{counted(slopes, 'coefficient')} for {counted(round(size), unit)}"


def _on_resamples(development: Development, table: Columns, facts: Facts) -> Iterator[str | None]:
    if crowding := _crowding(development.full):
        check = "by cross-validation, as remedies does"
        if development.method and development.repeated:
            check = "with nested, which cross-validates the tuning"
        yield (
            f"With {crowding}, the bootstrap is itself unreliable, and its correction can be far "
            f"off. Check the model in new data, or {check}."
        )
    if development.hides_selection:
        yield (
            "The terms came from an earlier selection on these rows, which is not repeated, so "
            "the corrected figures are still too good. Validate the result of that selection."
        )
    resamples = f"of {facts['resamples']:,} resamples"
    if separated := facts["resamples_separated"]:
        kept = [LABELS[key] for key in table["measure"] if key in BOUNDED]
        use = "They are left out, so the optimism may be understated."
        if kept:
            names = listed(kept).replace("Concordance", "concordance")
            use = f"They count only towards the {names}, so the other figures may be too good."
        yield f"In {separated:,} {resamples} an estimate was infinite. {use}"
    if failed := facts["resamples_failed"]:
        yield f"No fit was found in {failed:,} {resamples}, so the optimism may be understated."
    yield split_subjects(development.full)


def _on_new_rows(model: Model, facts: Facts) -> Iterator[str]:
    if "mean_observed" in facts:
        means = facts["mean_predicted"], facts["mean_observed"]
        if predicts_events(model) or model.censored:
            by = f" by time {plain(facts['horizon'])}" if model.censored else ""
            yield f"The mean predicted risk{by} is {means[0]:.1%}, and the observed {means[1]:.1%}."
        else:
            predicted, observed = (number(each, 4) for each in means)
            yield f"The mean prediction is {predicted}, and the mean outcome {observed}."
    sizes = {"row": facts["n_new"]}
    if (events := facts.get("n_new_events")) is not None:
        sizes = {"event": events} | (
            {} if model.censored else {"non-event": facts["n_new"] - events}
        )
    if (least := min(sizes.values())) < _FEW_EVENTS:
        few = counted(least, min(sizes, key=sizes.__getitem__))
        yield f"The new data have only {few}, so these figures are imprecise."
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
    cells = {
        key: list(map(_cell, table["measure"], table[key], table["apparent"])) for key in headings
    }
    notes = [] if is_new else list(_method(development, facts))
    if "calibration_intercept" in table["measure"]:
        notes.append(
            "The calibration intercept and slope (ideally 0 and 1) are fitted together, by "
            "regressing the outcome on the linear predictor."
        )
    if "nagelkerke_r2" in table["measure"]:
        notes.append("Nagelkerke's R² is that of the predictions once they are recalibrated.")
    columns = [Column(key, heading, "decimals3") for key, heading in headings.items()]
    return Table({"label": table["label"], **cells}, ["label", *columns], notes=notes)


def _cell(measure: str, value: float, apparent: float) -> str | float:
    """An error is in the outcome's units, which may be tiny."""
    return number(value) if measure == "rmse" and apparent < 0.1 else value


def _method(development: Development, facts: Facts) -> Iterator[str]:
    full = development.full
    within = ", within strata" if full.spec.strata else ""
    if full.design.outcome and full.design.outcome.trials:
        within += ", which keep all their trials"
    repeated = f", each of which repeats {facts['repeated']}" if facts["repeated"] else ""
    yield (
        f"Optimism is from {facts['resamples']:,} bootstrap resamples of "
        f"{resampled_units(full)}{within}{repeated}."
    )
    if development.procedure and development.shrunk is None:
        kept = development.model.design.labels
        yield f"In the data themselves it kept {listed(kept, most=12) if kept else 'no term'}."
    if development.shrunk is not None and not facts["repeated"]:
        yield "The amount of shrinkage was given, and is the same in each."
    if (count := facts["resamples_without_slope"] - facts["resamples_separated"]) > 0:
        yield (
            f"The calibration leaves out {counted(count, 'resample')} whose predictions did not "
            "vary, or separated the outcomes."
        )

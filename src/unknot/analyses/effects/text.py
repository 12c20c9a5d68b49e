"""The tables of one variable's effect, and how they are shown."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from unknot.contrasts.combinations import estimate_rows
from unknot.contrasts.johnson_neyman import Region, regions
from unknot.contrasts.predictors import Predictor
from unknot.contrasts.slopes import Point, Question
from unknot.formula.syntax import names_in
from unknot.models.model import Model
from unknot.output.blocks import Block, Heading, Text, pick, pointer
from unknot.output.old_table import OldTable
from unknot.output.tables import Columns, Table
from unknot.output.words import interval_from, listed, plain

_MOST_REGIONS = 60


def effect_tables(model: Model, question: Question, level: float) -> dict[str, Columns]:
    points, varied = question.points(), list(question.varied)
    cases = [(effect, point) for effect in question.effects for point in points]
    table: dict[str, Any] = {"effect": [effect.label for effect, _ in cases]}
    for count, each in enumerate(varied, 1):
        table["at" if count == 1 else f"at_{count}"] = [each.shown(p[each]) for _, p in cases]
    table |= estimate_rows(
        model, np.vstack([effect.rows(points) for effect in question.effects]), level
    )
    table["label"] = [place_of(point, varied) or "everywhere" for _, point in cases]
    tables: dict[str, Columns] = {"effects": table}
    if (along := moderator_of(question)) and (found := _regions(question, along, level)):
        tables["johnson_neyman"] = found
    return tables


def effect_facts(question: Question) -> dict[str, Any]:
    along = moderator_of(question)
    return {
        "of": question.of.name,
        "by": [each.name for each in question.varied],
        "held": {each.name: each.shown(value) for each, value in question.held.items()},
        "moderator": along and along.name,
        "moderator_range": along and [along.seen.min(), along.seen.max()],
    }


def place_of(point: Point, predictors: Sequence[Predictor]) -> str:
    return ", ".join(f"{each.title} = {each.said(point[each])}" for each in predictors)


def moderator_of(question: Question) -> Predictor | None:
    """The moderator that gets Johnson-Neyman regions."""
    moderators = (each for each in question.varied if each.name in question.moderators)
    return next((each for each in moderators if each.continuous), None)


def _regions(question: Question, along: Predictor, level: float) -> Columns:
    others = [each for each in question.varied if each is not along]
    cases = [(effect, point) for effect in question.effects for point in question.points(along)]
    found = [
        (effect.label, place_of(point, others), *region)
        for effect, point in (cases if len(cases) <= _MOST_REGIONS else [])
        for region in regions(effect, along, point, level)
    ]
    keys = ("effect", "label", *Region._fields)
    return {key: [row[at] for row in found] for at, key in enumerate(keys) if found}


def estimates_drawn(model: Model, table: Columns, keys: Sequence[str], level: float) -> Table:
    ends = ["ci_low", "ci_high"]
    if model.generalized:
        ends = [model.family.scale.keys[0], "ratio_low", "ratio_high"]
    shown = pick(table, [*keys, "estimate", "std_error", *ends, "p_value"])
    labels = dict.fromkeys(("ci_low", "ratio_low"), interval_from(level)) | {"effect": ""}
    return OldTable(shown, labels, {"effect": "text"})


def effect_blocks(
    model: Model, question: Question, tables: Mapping[str, Columns], level: float
) -> list[Block]:
    assert model.design.outcome
    table, effects = tables["effects"], question.effects
    what = effects[0].label if len(effects) == 1 else question.of.title
    if not question.of.levels:
        what = f"{what}: 1 vs 0" if question.of.usual == (0, 1) else f"one unit of {what}"
    scale = {"logistic": "the log odds of ", "poisson": "the log rate of "}.get(
        model.family.name or ""
    )
    keys = ["effect"] * (len(effects) > 1 or not question.varied)
    keys += ["label"] * bool(question.varied)
    said: list[Block] = [
        Heading(f"Effect of {what} on {scale or ''}{model.design.outcome.title}"),
        estimates_drawn(model, table, keys, level),
        *(Text(each, quiet=True) for each in _remarks(model, question, table)),
    ]
    said += [pointer("To hold a variable at another value, use at.")] * bool(question.held)
    if (along := moderator_of(question)) and "johnson_neyman" in tables:
        said += _region_blocks(tables["johnson_neyman"], along, len(effects) > 1, level)
    elif along:
        said.append(
            Text(
                f"Johnson-Neyman regions need at most {_MOST_REGIONS} effects, each with an "
                f"interval throughout the range of {along.title}.",
                quiet=True,
            )
        )
    return said


def _remarks(model: Model, question: Question, table: Columns) -> list[str]:
    design, of, said = model.design, question.of, []
    for each, values in question.varied.items():
        if each.name not in question.moderators:
            said.append(
                f"No term lets the effect change with {each.title}, so the model assumes that it "
                "does not. To find out, add an interaction."
            )
        elif each.continuous and values == each.usual:
            said.append(f"{each.title} is shown at its mean, and 1 SD below and above it.")
    if question.held:
        held = (
            place_of(question.held, [each])
            + " (its mean)" * (each.continuous and v == each.resting)
            for each, v in question.held.items()
        )
        said.append(f"It also depends on what is held fixed: {listed(held)}.")
    if of.name in question.moderators:
        said.append(f"The effect of {of.title} is not a straight line: each slope is at a point.")
    if not of.levels and of.name in names_in(*design.factors, *design.formula.offsets):
        said.append(f"The slope leaves out any jump at a cut-off of {of.title}, and any offset.")
    for each, values in {**question.varied, **{k: (v,) for k, v in question.held.items()}}.items():
        low, high = each.seen.min(), each.seen.max()
        if not each.levels and (far := [each.said(v) for v in values if not low <= v <= high]):
            said.append(
                f"{each.title} runs from {each.said(low)} to {each.said(high)}, so the effect at "
                f"{listed(far)} is an extrapolation."
            )
    if np.isnan(table["estimate"]).any():
        said.append("A dash: a term is undefined there, or the data give no finite, unique answer.")
    return said


def _region_blocks(table: Columns, along: Predictor, several: bool, level: float) -> list[Block]:
    low, high = along.seen.min(), along.seen.max()
    table = dict(table) | {key: np.clip(table[key], low, high) for key in ("low", "high")}
    keys = ["effect"] * several + ["label"] * any(table["label"])
    keys += ["direction", "low", "high", "n"]
    labels = {"effect": "", "direction": "effect", "low": f"{along.title} from", "high": "to"}
    styles = {"effect": "text", "direction": "text", "low": "estimate", "high": "estimate"}
    inside = np.flatnonzero(table["low"] < table["high"]).tolist()
    return [
        Heading(f"Where in the range of {along.title} its sign is clear (Johnson-Neyman)"),
        OldTable(pick(table, keys, inside), labels | {"n": "rows there"}, styles),
        Text(
            f"Uncertain means that the {plain(100 * level)}% interval includes no effect, not that "
            "there is none. The bounds move with the sample's size, and are not thresholds.",
            quiet=True,
        ),
    ]

"""The tables of a collinear group: its VIFs, and its estimates with and without each other."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from unknot.findings.case import Case
from unknot.findings.places import Effect, column_at, label_at
from unknot.findings.rules.overlap.choices import Choice
from unknot.findings.rules.overlap.rule import Overlap
from unknot.output.tables import Column, Interval, Spanner, Table

_MOST_ROWS = 9
_CUT = "Only the most inflated are shown."


def _slope_columns(
    case: Case, key: str, slopes: Sequence[Effect]
) -> tuple[dict[str, Any], list[Column | Interval]]:
    data = {
        f"{key}_{part}": [case.effect(getattr(each, part)) for each in slopes]
        for part in ("estimate", "ci_low", "ci_high")
    }
    estimate, low, high = data
    interval = Interval(case.model.spec.level, low, high, format="effect")
    return data, [Column(estimate, case.effect_name, "effect"), interval]


def _side_by_side(
    case: Case, data: dict[str, Any], choices: Sequence[Choice], note: str | None
) -> Table:
    now, (estimate, _) = _slope_columns(case, "adjusted", [each.adjusted for each in choices])
    now["p_value"] = [each.adjusted.p_value for each in choices]
    then, without = _slope_columns(case, "without", [each.without for each in choices])
    spanners = [
        Spanner("full model", [estimate, "p_value"]),
        Spanner("without the others", without),
    ]
    return Table(data | now | then, [*data, *spanners], notes=[note], most=_MOST_ROWS)


def slope_label(case: Case, place: int) -> str:
    return label_at(case.model, place, case.design.labels[column_at(case.model, place).term])


def choices_table(case: Case, found: Overlap) -> Table:
    data = {
        "term": [slope_label(case, at) for at in found.choices],
        "vif": [found.vifs[column_at(case.model, at).term] for at in found.choices],
    }
    cut = _CUT if len(found.explainers) < len(found.vifs) else None
    note = " ".join(filter(None, [cut, _kept(case, found)]))
    return _side_by_side(case, data, list(found.choices.values()), note)


def contrasts_table(case: Case, found: Overlap) -> Table | None:
    """For an exposure of several levels, or in several equations."""
    if not found.exposure or len(choices := found.exposure.choices) < 2:
        return None
    data = {"label": [label_at(case.model, at) for at in choices]}
    return _side_by_side(case, data, list(choices.values()), _kept(case, found))


def _kept(case: Case, found: Overlap) -> str | None:
    held = [term for term in found.vifs if term not in {*found.members, *case.exposure}]
    return f"Each of these fits adjusts for {case.names(held)}." if held else None


def exposure_table(case: Case, found: Overlap) -> Table | None:
    if not (found.without_each and found.exposure and (choice := found.exposure.choice)):
        return None
    models = {"full model": choice.adjusted}
    models |= {f"without {case.names([at])}": each for at, each in found.without_each.items()}
    count = len(found.exposure.covariates)
    models["without both" if count == 2 else f"without all {count:,}"] = choice.without
    data, columns = _slope_columns(case, "exposure", list(models.values()))
    data |= {"model": list(models), "p_value": [each.p_value for each in models.values()]}
    effect = Spanner(case.design.labels[found.lead], [*columns, "p_value"])
    return Table(data, [Column("model", "", "text"), effect], notes=[_kept(case, found)])


def vif_table(case: Case, found: Overlap) -> Table | None:
    terms = [term for term in found.explainers if np.isfinite(found.vifs[term])]
    if len(terms) < 3:
        return None
    labels = case.design.labels
    data = {
        "term": [labels[term] for term in terms],
        "vif": [found.vifs[term] for term in terms],
        "explained_by": [[labels[at] for at in found.explainers[term]] for term in terms],
    }
    cut = _CUT if len(terms) < len(found.vifs) else None
    return Table(data, notes=[cut])

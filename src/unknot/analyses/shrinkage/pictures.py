"""Pictures of a choice of penalty or of components."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from unknot.analyses.shrinkage.text import component_variation, outcome_share
from unknot.data.variables import Array
from unknot.inference.statistics import standardized
from unknot.models.model import Model
from unknot.output.blocks import Chart
from unknot.output.tables import Columns
from unknot.output.words import counted, number, percent
from unknot.remedy.shrinkage.tuning import Tuned

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from unknot.output.charts.paths import CVErrors

_MOST_COMPONENTS = 40


def tuning_charts(model: Model, tuned: Tuned, tables: Mapping[str, Columns]) -> dict[str, Chart]:
    if "components" in tables:
        return _scree(model, tuned, tables["components"], tables["path"])
    return _path(model, tuned, tables["path"])


def _errors(tuned: Tuned, table: Columns, places: Array) -> tuple["CVErrors | None", str]:
    from unknot.output.charts.paths import CVErrors

    settings = tuned.settings[places]
    if "cv_error" in table:
        errors = table["cv_error"][places], table["cv_std_error"][places]
        band = " The band is ±1 standard error."
        return CVErrors("Cross-validated error", settings, *errors), band
    if "gcv" in table:
        return CVErrors("GCV", settings, table["gcv"][places], np.zeros(len(places))), ""
    return None, ""


def _path(model: Model, tuned: Tuned, table: Columns) -> dict[str, Chart]:
    places = np.flatnonzero((tuned.settings > 0) & np.isfinite(tuned.path).all(axis=0))
    if len(set(tuned.settings[places])) < 2:
        return {}
    units = np.nan_to_num(standardized(model))[1:]
    chosen = tuned.estimates[1:] * units
    values = tuned.path[1:, places] * units[:, None]
    order = np.lexsort([-np.abs(values[:, -1]), -np.abs(chosen)])
    labels = [model.design.columns[at + 1].label for at in order]

    def draw() -> "Figure":
        from unknot.output.charts.paths import MOST_NAMED, path

        errors, band = _errors(tuned, table, places)
        note = f"The dashed line is the penalty used, {number(tuned.setting)}."
        note = (note if tuned.setting else "The penalty used, 0, is off the log scale.") + band
        if len(labels) > MOST_NAMED:
            note += f" Of {len(labels):,} coefficients, the {MOST_NAMED} largest there are named."
        return path(tuned.settings[places], labels, values[order], tuned.setting, errors, note)

    description = (
        f"Paths of {counted(len(labels), 'standardized coefficient')} as the penalty weakens. At "
        f"the penalty used, {number(tuned.setting)}, {np.count_nonzero(chosen):,} are not zero"
    )
    if chosen.any():
        description += f", and the largest is that of {labels[0]} ({number(chosen[order[0]])})"
    return {"path": Chart("Coefficients along the penalty", f"{description}.", draw)}


def _scree(model: Model, tuned: Tuned, components: Columns, table: Columns) -> dict[str, Chart]:
    shares = np.array([components["x_variance_share"], components["y_variance_share"]])
    if not (count := shares.shape[1]):
        return {}
    kept = int(tuned.setting)
    shown = min(count, max(_MOST_COMPONENTS, kept + 5))

    def draw() -> "Figure":
        from unknot.output.charts.paths import scree

        errors, band = _errors(tuned, table, np.flatnonzero(tuned.settings <= shown))
        what = component_variation(model)
        note = f"Each component's share of {what}. Those left of the dashed line are kept.{band}"
        if shown < count:
            note += f" These are the first {shown:,} of {count:,}."
        return scree(shares[:, :shown], kept, errors, note)

    x, y = shares[:, :kept].sum(axis=1)
    description = (
        f"Scree plot of {counted(count, 'component')}. The {kept:,} kept hold {percent(x)} of the "
        f"predictors' variance, and explain {outcome_share(model, y)}."
    )
    return {"scree": Chart("Variance in each component", description, draw)}

"""How well the model predicts, once corrected for optimism: a table, and its gist in words."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from unknot.analyses.report.excerpts import excerpt
from unknot.analyses.shared.results import Analysis
from unknot.analyses.validate.function import validate
from unknot.data.streaming.streams import room
from unknot.errors import InputError
from unknot.output.blocks import Text
from unknot.output.tables import Column, Table, draw
from unknot.output.words import capital

_RESAMPLES = {20_000: 200, 200_000: 50, np.inf: 20}
"""Up to so many rows. The more rows, the less the optimism varies between resamples."""
_OVERFITTED = 0.9
_COMMON_NOUNS = "concordance", "deviance_explained"


def validated(developed: Analysis) -> Analysis:
    model = developed.model
    if room(model.source, len(model.design.columns)) < 1:
        raise InputError("Resampling would hold every row in memory. Validate on a sample.")
    count = next(count for most, count in _RESAMPLES.items() if model.n <= most)
    return validate(developed, resamples=count)


def performance_table(validation: Analysis, number: int | None = None) -> Table:
    (table,) = (each for each in excerpt(validation, "validation") if isinstance(each, Table))
    figures = [Column(key, capital(key), "decimals3") for key in table.data if key != "label"]
    columns = [Column("label", "Measure"), *figures]
    caption = "Performance of the model, corrected for optimism"
    return replace(table, columns=columns, caption=caption, number=number)


def performance_sentences(validation: Analysis | None) -> Iterator[str]:
    """The leading measure and the calibration slope, as the table prints them."""
    if not validation:
        yield "It could not be validated, so how well it would predict in new data is not known."
        return
    table = validation.tables.columns["validation"]
    columns = draw(performance_table(validation)).columns
    labels, apparent, _, corrected = (each.cells for each in columns)
    name = labels[0].lower() if table["measure"][0] in _COMMON_NOUNS else labels[0]
    yield (
        f"Corrected for optimism by the bootstrap, its {name} was {corrected[0]} ({apparent[0]} "
        "before correction)."
    )
    at = table["measure"].index("calibration_slope")
    if np.isfinite(slope := table["corrected"][at]):
        meaning = ", so its predictions are too extreme" if 0 < slope < _OVERFITTED else ""
        yield f"Its corrected calibration slope was {corrected[at]} (ideally 1){meaning}."


def performance_caveats(validation: Analysis | None) -> list[str]:
    """What validation says after its own account of those figures."""
    return [each.text for each in excerpt(validation, "summary")[1:] if isinstance(each, Text)]

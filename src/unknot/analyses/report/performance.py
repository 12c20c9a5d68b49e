"""How well the model predicts, once corrected for optimism: a table, and its gist in words."""

from dataclasses import replace

import numpy as np

from unknot.analyses.report.excerpts import excerpt
from unknot.analyses.shared.results import Analysis
from unknot.analyses.validate.function import validate
from unknot.data.streaming.streams import room
from unknot.errors import InputError
from unknot.output.blocks import Text
from unknot.output.tables import Column, Table
from unknot.output.words import capital

_RESAMPLES = {20_000: 200, 200_000: 50, np.inf: 20}
"""Up to so many rows. The more rows, the less the optimism varies between resamples."""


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


def performance_sentences(validation: Analysis | None) -> list[str]:
    """The result, and then any caveats."""
    said = [each.text for each in excerpt(validation, "summary") if isinstance(each, Text)]
    return said or ["It could not be validated, so its performance in new data is not known."]

"""The values that are worth a second look."""

from collections.abc import Mapping

from unknot.analyses.shared.results import columns_of
from unknot.data.source import Source
from unknot.descriptives.summaries import VariableSummary
from unknot.descriptives.suspect_values import recurring_codes, suspects
from unknot.errors import InputError
from unknot.output.tables import Columns


def suspects_table(
    source: Source,
    summaries: Mapping[str, VariableSummary],
    limits: Mapping[str, tuple[float, float]],
) -> Columns:
    doubts = []
    codes = recurring_codes(summaries.values())
    for name, each in summaries.items():
        if name in limits and each.labels and each.kind != "faulty":
            raise InputError(f"'{name}' is categorical, so it cannot have a valid range.")
        if each.kind != "faulty":
            doubts += [one._asdict() for one in suspects(source, each, limits.get(name), codes)]
    return columns_of(doubts)

"""A table with a row for each coefficient."""

from collections.abc import Mapping

from unknot.data.variables import Array
from unknot.models.model import Model
from unknot.output.tables import Columns


def by_column(model: Model, figures: Mapping[str, Array]) -> Columns:
    """Each of the `figures` has a value for every column of the design."""
    fitted = model.design.reported
    columns = [model.design.columns[at] for at in fitted]
    return {
        "name": [column.name for column in columns],
        **{key: values[fitted] for key, values in figures.items()},
        "label": [column.label for column in columns],
    }

"""A sample of a model's rows with the raw values of numeric variables, for searches."""

from collections.abc import Iterable

from unknot.data.variables import Array, Labels
from unknot.errors import InputError
from unknot.formula.syntax import Name
from unknot.models.model import Model
from unknot.models.rows import gather

MOST_VARIABLES = 300
"""A search costs the cube of the number of variables, so past this many there is none."""


def numeric_among(model: Model, names: Iterable[str]) -> list[str]:
    """A column that cannot be read is passed over, since the model itself does not use it."""
    names = [name for name in names if model.source.match(name) == name]
    try:
        variables = model.source.variables(names)
    except InputError:
        if not (half := len(names) // 2):
            return []
        return numeric_among(model, names[:half]) + numeric_among(model, names[half:])
    return [
        name
        for name, each in zip(names, variables, strict=True)
        if not isinstance(each.values, Labels)
    ]


def numeric_predictors(model: Model) -> list[str]:
    return numeric_among(model, model.design.variables_of(range(len(model.design.spans))))


def sample_of(model: Model, names: list[str]) -> Array:
    return gather(model, list(map(Name, names)), most=max(600, 4 * len(names)))[1]

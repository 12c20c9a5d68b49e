"""Sources as plain lists, to compare with the true values."""

from operator import add

from unknot.data.variables import Labels


def values(source, name):
    return source.over_parts([name], lambda part: _listed(part.variable(name).values), add)


def _listed(held):
    if isinstance(held, Labels):
        return [held.levels[code] if code >= 0 else None for code in held.codes]
    return [None if number != number else number for number in held[:].tolist()]


def table(source):
    return {name: values(source, name) for name in source.names}


def notes(source, name=None):
    return " ".join(map(str, source.variable(name).notes if name else source.notes))


def codes(source, name=None):
    return [note.code for note in (source.variable(name).notes if name else source.notes)]


def doubted_cell(source, name):
    """The row, counted from 1, and the cell that make a column doubtful."""
    doubt = source.variable(name).doubt
    return doubt.value("row").position + 1, doubt.value("cell")

"""The former constructor of a table."""  # TRANSITIONAL: the whole file.

from collections.abc import Mapping

from unknot.output.glossary import GLOSSARY
from unknot.output.tables import Column, Columns, Table


def OldTable(  # noqa: N802
    columns: Columns, labels: Mapping[str, str] = {}, styles: Mapping[str, str] = {}
) -> Table:
    shown = [Column(key, labels.get(key), GLOSSARY[styles.get(key, key)][1]) for key in columns]
    return Table(columns, shown)

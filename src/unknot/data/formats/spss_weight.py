"""The variable that an SPSS file was saved WEIGHT BY, which pyreadstat does not report."""

from collections.abc import Mapping
from typing import Literal

from unknot.audience import weight_type
from unknot.notes import Note

SPSS_WEIGHT = "spss_weight"
_WORDING = (
    "The file was saved with SPSS's weighting on, by '{name}', which is not applied here. To use "
    "it, set weights to it, and {option} to frequency (as SPSS takes it) or sampling (a survey)."
)
_SEGMENT = 252
"""Text of over 255 bytes is stored as variables of 32 cells, each with this much of it."""


def weight_notes(header: bytes, formats: Mapping[str, str | None]) -> list[Note]:
    """The header has its place in a row, counted from 1 in cells of eight bytes."""
    order: Literal["little", "big"] = "little" if header[64] else "big"  # Of a layout code, 2 or 3.
    wanted = int.from_bytes(header[76:80], order)
    place = 1
    for name, written in formats.items():
        if place == wanted:
            return [Note(SPSS_WEIGHT, _WORDING, name=name, option=weight_type())]
        width = int(written[1:]) if written and written[0] == "A" and written[1:].isdigit() else 8
        full = (width - 1) // _SEGMENT if width > 255 else 0
        place += 32 * full + -(-(width - _SEGMENT * full) // 8)
    return []

"""A drawn figure as the bytes of a file, or as an image inside a document."""

import io
import warnings
from base64 import b64encode
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from unknot.output.blocks import Chart

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FILE_DPI = 300
"""What journals ask for."""
_DOCUMENT_DPI = 170
_UNDATED: dict[str, dict[str, Any]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


class Embedded(NamedTuple):
    """Pixels, since a drawing in SVG would carry the coordinates of every row that it plots."""

    png: bytes
    width: float
    height: float
    """Both in inches."""

    @property
    def address(self) -> str:
        return f"data:image/png;base64,{b64encode(self.png).decode()}"


def embedded(chart: Chart) -> Embedded:
    figure = chart.draw()
    width, height = figure.get_size_inches().tolist()
    return Embedded(to_image(figure, "png", _DOCUMENT_DPI), width, height)


def to_image(figure: "Figure", format: str, dpi: int = _FILE_DPI) -> bytes:
    from matplotlib import rc_context

    # The same figure gives the same bytes, and a PDF has the TrueType fonts that journals need.
    settings: Any = {"svg.hashsalt": "unknot", "pdf.fonttype": 42, "savefig.bbox": "standard"}
    saved = io.BytesIO()
    with rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # It is drawn as a box.
        figure.savefig(saved, format=format, dpi=dpi, metadata=_UNDATED.get(format))
    return saved.getvalue()


def displayed(figure: "Figure") -> "Figure":
    """A notebook shows only pyplot's figures by itself, unless a figure offers its own image."""
    vars(figure)["_repr_png_"] = partial(to_image, figure, "png", 110)
    return figure

"""A drawn figure as the bytes of a file, or as an image inside a document."""

import io
from base64 import b64encode
from typing import TYPE_CHECKING, Any, NamedTuple

from unknot.output.blocks import Chart

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FILE_DPI = 300
"""What journals ask for."""
_DOCUMENT_DPI = 200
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
    """In 256 colours, which look the same and take half the room."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from PIL import Image

    figure = chart.draw()
    figure.set_dpi(_DOCUMENT_DPI)
    pixels, size = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
    image = Image.frombytes("RGBA", size, pixels).convert("RGB")
    # The quicker methods lose pale stripes or rare hues.
    image.quantize(method=Image.Quantize.MAXCOVERAGE).save(saved := io.BytesIO(), "png")
    return Embedded(saved.getvalue(), *(each / _DOCUMENT_DPI for each in size))


def to_image(figure: "Figure", format: str) -> bytes:
    from matplotlib import rc_context

    # The same figure gives the same bytes, and a PDF has the TrueType fonts that journals need.
    settings: Any = {"svg.hashsalt": "unknot", "pdf.fonttype": 42, "savefig.bbox": "standard"}
    saved = io.BytesIO()
    with rc_context(settings):
        figure.savefig(saved, format=format, dpi=_FILE_DPI, metadata=_UNDATED.get(format))
    return saved.getvalue()

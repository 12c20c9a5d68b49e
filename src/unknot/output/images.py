"""A drawn figure as the bytes of a file, or as an image inside a document."""

import io
import re
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from threading import Lock
from typing import TYPE_CHECKING, Any, NamedTuple

from unknot.output.blocks import Chart

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FILE_DPI = 300
"""What journals ask for."""
_DOCUMENT_DPI = 200
_UNDATED: dict[str, dict[str, Any]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_RANDOM_ID = re.compile(rb'( id="|href="#|url\(#)(\w+[0-9a-f]{10})(?=[")])')
_FONT_SETTING = Lock()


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
    """The same figure gives the same bytes, at its own size, whatever matplotlib's settings."""
    saved = io.BytesIO()
    with _truetype() if format == "pdf" else nullcontext():
        figure.savefig(
            saved,
            format=format,
            dpi=_FILE_DPI,
            bbox_inches=figure.bbox_inches.frozen(),
            metadata=_UNDATED.get(format),
        )
    return _numbered(saved.getvalue()) if format == "svg" else saved.getvalue()


@contextmanager
def _truetype() -> Iterator[None]:
    """The fonts that journals need. Matplotlib has only a global setting for them.

    `rc_context` would put back every setting, and so undo what other threads set meanwhile.
    """
    from matplotlib import rcParams

    with _FONT_SETTING:
        before = rcParams["pdf.fonttype"]
        rcParams["pdf.fonttype"] = 42
        try:
            yield
        finally:
            rcParams["pdf.fonttype"] = before


def _numbered(svg: bytes) -> bytes:
    """With a count in place of each random id."""
    counts: dict[bytes, int] = {}

    def numbered(found: re.Match[bytes]) -> bytes:
        return b"%bid%d" % (found[1], counts.setdefault(found[2], len(counts)))

    return _RANDOM_ID.sub(numbered, svg)

import pytest

from unknot.data.formats import delimited
from unknot.data.opening import read


@pytest.fixture
def write(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(params=["by row", "in bulk", "streamed"])
def read_text(request, write, monkeypatch, streaming):
    """Read text as a small file is read, as a large one is, and as one too large to hold."""
    if request.param == "in bulk":
        monkeypatch.setattr(delimited, "SMALL", 0)
    if request.param == "streamed":
        streaming()
    return lambda content, **options: read(write(content), **options)

import pytest

from unknot.sources import delimited
from unknot.sources.opening import read


@pytest.fixture
def write(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(params=["by row", "in bulk"])
def read_text(request, write, monkeypatch):
    """Read text both as a small file is read and as a large one is."""
    if request.param == "in bulk":
        monkeypatch.setattr(delimited, "SMALL", 0)
    return lambda content, **options: read(write(content), **options)

import gc

import numpy as np
import pytest
from hypothesis import settings

from unknot import limits
from unknot.data.streaming import chunks, pieces

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    """The libraries and the collected tests stay, so garbage collection need not go over them."""
    gc.freeze()


@pytest.fixture
def random():
    return np.random.default_rng(20270102)


@pytest.fixture
def streaming(monkeypatch):
    """Call it to have every file and lazy frame streamed, in parts of about so many values."""

    def start(cells=1_000, chunk=chunks.CHUNK):
        monkeypatch.setattr(limits, "CELLS_IN_MEMORY", 0)
        monkeypatch.setattr(pieces, "KEPT_CELLS", 0)
        monkeypatch.setattr(pieces, "PART_CELLS", cells)
        monkeypatch.setattr(chunks, "CHUNK", chunk)

    return start

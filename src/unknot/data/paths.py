"""Paths as a pickle may hold them."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def from_here(paths: Iterable[Path]) -> tuple[Path, ...]:
    """Relative to the working folder, so that they do not tell whose it is."""
    with suppress(ValueError, OSError):  # On another drive, or the folder is gone.
        return tuple(Path(os.path.relpath(each)) for each in paths)
    return ()

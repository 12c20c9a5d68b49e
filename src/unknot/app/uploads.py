"""Files that came through the page, which are the only ones that the page can name."""

import re
import tempfile
from pathlib import Path
from typing import Any

from unknot.errors import InputError

_UNFIT_FOR_A_NAME = re.compile(r'[\x00-\x1f\ud800-\udfff<>:"/\\|?*]')
_LONGEST_NAME = 200
"""In bytes."""


def received(upload: Any, uploads: Path) -> Path:
    """One item of a file input's value, as a file of its own name that outlasts the connection.

    A page can set any input to any value, so the path in it counts only if it is among the uploads.
    """
    match upload:
        case {"name": str(name), "datapath": str(path)} if _is_within(path, uploads):
            return Path(path).rename(Path(tempfile.mkdtemp(dir=uploads), _file_name(name)))
    raise InputError("The file did not arrive. Choose it again.")


def _is_within(path: str, folder: Path) -> bool:
    # As text first: on Windows, even a look at a network path would make a request.
    inside = Path(path).is_relative_to(folder) and ".." not in Path(path).parts
    return inside and Path(path).is_file()


def _file_name(name: str) -> str:
    ending = _UNFIT_FOR_A_NAME.sub("_", name).encode()[-_LONGEST_NAME:]
    return ending.decode(errors="ignore").rstrip(". ") or "data"

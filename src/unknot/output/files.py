"""The formats that file endings stand for, and writing a file without risk to what is there."""

import os
import stat
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from unknot.errors import InputError

TEXTS = {
    ".txt": "text",
    ".json": "json",
    ".csv": "csv",
    ".html": "html",
    ".md": "markdown",
    ".tex": "latex",
}
PICTURES = {".png": "png", ".svg": "svg", ".pdf": "pdf"}
FORMATS = TEXTS | {".docx": "docx", ".xlsx": "xlsx"} | PICTURES
BARE = ("csv", *PICTURES.values())
"""The formats that have no place for findings and notes."""


def format_of(path: str | os.PathLike[str]) -> str:
    if (found := FORMATS.get(Path(path).suffix.lower())) is None:
        raise InputError(f"Cannot tell a format from '{path}'. End it in {', '.join(FORMATS)}.")
    return found


def write(
    path: str | os.PathLike[str], content: Callable[[], bytes], inputs: Iterable[Path]
) -> None:
    """The content is made once the place is known to be good, and moved there once it is whole."""
    try:
        target = Path(os.path.realpath(Path(path).expanduser()))
    except (OSError, RuntimeError, ValueError) as error:  # No such home folder, or no such name.
        raise InputError(f"Cannot write {os.fspath(path)!r}: {str(error).rstrip('.')}.") from None
    draft = target.with_name(f".unknot-{os.urandom(6).hex()}.tmp")
    try:
        exists = target.exists()
        if exists and any(each.exists() and target.samefile(each) for each in inputs):
            raise InputError(f"'{path}' is the data itself. Save the result under another name.")
        mode = target.stat().st_mode if exists else 0o666
        if not mode & stat.S_IWUSR:  # Windows could not remove a draft that was read-only too.
            raise InputError(f"Cannot write '{path}': it is read-only. Use another name.")
        draft.touch(mode)
        draft.write_bytes(content())
        draft.replace(target)
    except OSError as error:
        held = isinstance(error, PermissionError) and os.path.lexists(draft)
        hint = " If it is open in Excel, Word or another program, close it." if held else ""
        raise InputError(f"Cannot write '{path}': {error.strerror}.{hint}") from None
    finally:
        with suppress(OSError):
            draft.unlink()

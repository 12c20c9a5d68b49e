"""A path or standard input as bytes, unpacked, with the format that those bytes show."""

import importlib
import io
import os
import sys
import tempfile
import weakref
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from unknot.audience import advice
from unknot.errors import InputError, nearest

HEAD = 16 * 2**20
"""Bytes that are looked at to tell the format and the encoding."""

UNPACKED = 4 * 2**30
"""Bytes that a compressed file or a workbook may unpack to."""

UNPACKED_IN_MEMORY = 64 * 2**20

_ENDS = 2**16
"""Bytes at each end of a file that are compared, to tell whether it has changed."""

PACKINGS = {b"\x1f\x8b": "gzip", b"BZh91AY": "bz2", b"\xfd7zXZ\0": "lzma"}

SIGNATURES = {
    b"PK\x03\x04": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"PAR1\x15": "parquet",
    b"ARROW1": "arrow",
    b"\xff\xff\xff\xff": "arrow stream",
    b"$FL2": "sav",
    b"$FL3": "sav",
    b"\x1c" + bytes(7) + b"ENCRYPTEDSAV": "sav",
    b"<stata_dta>": "dta",
    bytes(12) + b"\xc2\xea\x81\x60": "sas7bdat",
    b"HEADER RECORD*******LIB": "xport",
}

# Old Stata files and portable SPSS files have no signature, and nor has a damaged file.
ENDINGS = {".dta": "dta", ".por": "por", ".parquet": "parquet", ".sav": "sav"}


class NoRowsError(InputError):
    """A file holds nothing, or only its header."""


@dataclass(frozen=True)
class Content:
    name: str
    """What messages call the file."""
    head: bytes
    whole: Path | bytes
    """A path where possible, so that a large file is mapped and not copied."""
    before: int = 0
    """For a chunk of a text file, the lines above it."""
    origin: Path | None = None
    """The file, if it can be read again."""

    def watch(self) -> Callable[[], None]:
        """A check to make before each later reading, that the file is still as it is now."""
        name, origin = self.name, self.origin  # The check must not keep the content alive.
        first = origin and _stamp(origin)

        def check() -> None:
            if origin and _stamp(origin) != first:
                raise InputError(f"{name} has changed since it was opened. Open it again.")

        return check

    def read(self) -> bytes:
        return self.whole if isinstance(self.whole, bytes) else self.whole.read_bytes()

    def stream(self) -> Path | io.BytesIO:
        return io.BytesIO(self.whole) if isinstance(self.whole, bytes) else self.whole

    def tail(self, length: int) -> bytes:
        if isinstance(self.whole, bytes):
            return self.whole[-length:]
        with self.whole.open("rb") as file:
            file.seek(max(0, self.size - length))
            return file.read()

    @property
    def size(self) -> int:
        return len(self.whole) if isinstance(self.whole, bytes) else self.whole.stat().st_size

    @property
    def format(self) -> str:
        for signature, name in SIGNATURES.items():
            if self.head.startswith(signature):
                return name
        ending = Path(self.name.strip("'")).suffix.lower()
        return ENDINGS.get(ending, "text") if ending == ".por" or b"\0" in self.head else "text"


def file_title(path: str) -> str:
    """What a message calls it. Someone who dropped a file on a page knows only its name."""
    return "standard input" if path == "-" else f"'{advice(path, plain=Path(path).name)}'"


def fetch(path: str) -> Content:
    name = file_title(path)
    try:
        content = _standard_input(name) if path == "-" else _file(name, Path(path).expanduser())
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot open {name}: {reason}.") from None
    for signature, module in PACKINGS.items():
        if content.head.startswith(signature):
            content = _unpacked(content, module)
    if not content.head:
        raise NoRowsError(f"There is no data in {name}: it is empty.")
    return content


@contextmanager
def damage(name: str, kind: str) -> Iterator[None]:
    """Blame the file for whatever a format's library raises, since they raise all sorts."""
    try:
        yield
    except InputError:
        raise
    except BaseException as error:
        # A panic in a Rust library is not an Exception, and each library has its own class.
        panic = type(error).__name__ == pl.exceptions.PanicException.__name__
        if not (panic or isinstance(error, Exception)):
            raise
        reason = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        raise InputError(
            f"Cannot read {name} as {kind}: it may be truncated or damaged ({reason}). "
            "Save or copy it again."
        ) from error


def password_error(name: str) -> InputError:
    return InputError(f"{name} has a password. Save a copy without one.")


def check_unpacked(name: str, size: int) -> None:
    if size > UNPACKED:
        raise InputError(
            f"Cannot read {name}: it unpacks to more than the limit of {UNPACKED / 2**30:g} GB. "
            "Pass the data as an uncompressed CSV file or as Parquet."
        )


def _stamp(path: Path) -> tuple[int, ...] | None:
    """A copy may keep the time of modification, and some disks round it to seconds."""
    try:
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            start = file.read(_ENDS)
            file.seek(max(len(start), status.st_size - _ENDS))
            checksum = zlib.crc32(start + file.read(_ENDS))
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, checksum


def _standard_input(name: str) -> Content:
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError("Nothing is piped to standard input. Pipe a table in, or name a file.")
    return _held(name, sys.stdin.buffer.read())


def _file(name: str, path: Path) -> Content:
    if not path.exists():
        beside = [each.name for each in path.parent.glob("*")]
        hint = nearest(path.name, beside, otherwise="Check the name and the folder.")
        raise InputError(f"There is no file {name}. {hint}")
    if not path.is_file():  # a pipe can be read only once
        return _held(name, path.read_bytes())
    with path.open("rb") as file:
        return Content(name, file.read(HEAD), path.absolute(), origin=path.absolute())


def _unpacked(content: Content, module: str) -> Content:
    """In memory or, if there is much of it, in a temporary file."""
    with (
        damage(content.name, "a compressed file"),
        importlib.import_module(module).open(content.stream()) as packed,
    ):
        if len(data := packed.read(UNPACKED_IN_MEMORY)) < UNPACKED_IN_MEMORY:
            check_unpacked(content.name, len(data))
            return replace(_held(content.name, data), origin=content.origin)
        head = data[:HEAD]
        path = scratch_file()
        with path.open("wb") as file:
            while data:
                check_unpacked(content.name, file.tell() + len(data))
                file.write(data)
                data = packed.read(HEAD)
    return Content(content.name, head, path, origin=path)


class _ScratchPath(type(Path())):  # type: ignore[misc]
    """Unlike a plain path, it can be watched for the end of its life."""


def scratch_file() -> Path:
    """An empty file that only this user can read. It is deleted once nothing holds the path."""
    handle, name = tempfile.mkstemp(prefix="unknot-")
    os.close(handle)
    weakref.finalize(path := _ScratchPath(name), _remove, name)
    return path


def _remove(name: str) -> None:
    with suppress(OSError):  # Windows refuses while a library still has the file mapped.
        Path(name).unlink()


def _held(name: str, data: bytes) -> Content:
    return Content(name, data[:HEAD], data)

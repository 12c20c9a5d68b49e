"""Standard output and standard error: their encoding, their looks, and their failures."""

import errno
import io
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn, TextIO

import click

from unknot.output.blocks import Blocks
from unknot.output.terminal import to_text
from unknot.output.words import visible
from unknot.shell import on_windows

BAD_INPUT = 2
NOT_WRITTEN = 3


def prepare() -> None:
    """What is redirected gets the bytes that a saved file would, whatever the code page."""
    if isinstance(getattr(sys.stdout, "buffer", None), io.FileIO):
        # Unbuffered, as under `python -u`, it would not notice a write that was cut short.
        sys.stdout = open(sys.stdout.fileno(), "w", encoding=sys.stdout.encoding, closefd=False)  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if not isinstance(stream, io.TextIOWrapper):
            continue
        if stream.isatty():  # A name may not fit the terminal's encoding.
            stream.reconfigure(errors="replace")
        else:
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")


def laid_out(blocks: Blocks, stream: TextIO | None) -> str:
    if not (stream and stream.isatty()):
        return to_text(blocks)
    width = min(max(shutil.get_terminal_size().columns, 40), 100)
    return to_text(blocks, width, colour=_shows_colour())


def _shows_colour() -> bool:
    if "NO_COLOR" in os.environ or os.environ.get("TERM") == "dumb":
        return False
    # Windows' old console prints the codes themselves. Newer terminals announce themselves.
    return not on_windows() or any(map(os.environ.get, ("WT_SESSION", "TERM_PROGRAM", "TERM")))


def show(text: str, err: bool = False) -> None:
    with delivery(err):
        if sys.stdout is None and not err:
            raise OSError(errno.EBADF, "It is closed")
        click.echo(text, err=err)


@contextmanager
def delivery(err: bool = False) -> Iterator[None]:
    """Ends the command if what is printed within does not arrive."""
    try:
        yield
    except OSError as error:
        _abandon(sys.stderr if err else sys.stdout)
        # Windows calls a closed pipe an invalid argument.
        closed = error.errno in (errno.EPIPE, errno.EINVAL)
        reason = "The program reading it has stopped" if closed else error.strerror
        fail(f"Cannot write to standard output: {reason}. The output is incomplete.", NOT_WRITTEN)


def fail(message: str, status: int) -> NoReturn:
    try:
        click.echo("\n".join(map(visible, f"Error: {message}".split("\n"))), err=True)
    except OSError:
        _abandon(sys.stderr)
    sys.exit(status)


def _abandon(stream: TextIO | None) -> None:
    """Or Python would try again at exit to write what is left, and change the status."""
    if stream:
        with suppress(OSError), open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), stream.fileno())

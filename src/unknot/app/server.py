"""The app as a process: its port, its token, and a folder that goes when it does."""

import asyncio
import os
import secrets
import signal
import socket
import sys
import tempfile
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Thread

import uvicorn
from starlette.types import ASGIApp

from unknot.app.guard import LOOPBACK, Guard
from unknot.audience import without_code
from unknot.errors import InputError


def serve(
    create: Callable[[Path], ASGIApp], port: int, announce: Callable[[str], None], *, browser: bool
) -> None:
    """Until a signal ends it. `create` is given the folder for uploads, `announce` the address."""
    _unwind_on_signals()
    with _listening(port) as listener, _private_folder() as uploads, without_code():
        guard = Guard(create(uploads), listener.getsockname()[1], secrets.token_hex(24))
        config = uvicorn.Config(
            guard,
            log_level="warning",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=1,
            ws_ping_interval=None,  # A tab that sleeps is not to lose its connection.
            ws_per_message_deflate=False,
        )
        announce(guard.address)
        if browser:  # Opening some browsers waits until they close.
            Thread(target=webbrowser.open, args=[guard.address], daemon=True).start()
        # Not asyncio.run, which would wait for work in threads before the uploads were deleted.
        asyncio.new_event_loop().run_until_complete(uvicorn.Server(config).serve([listener]))


def _unwind_on_signals() -> None:
    """Left alone, a kill or the closing of the terminal would end the process on the spot."""
    for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, lambda received, frame: sys.exit(128 + received))


def _listening(port: int) -> socket.socket:
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise InputError(
            f"Cannot use port {port}: {os.strerror(error.errno or 0)}. Leave out --port to take "
            "any free one."
        ) from None
    # Connections inherit this. Without it, a short message can wait 40 ms for the one before.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


@contextmanager
def _private_folder() -> Iterator[Path]:
    """Only its owner can read it. Every temporary file goes in it, Shiny's uploads among them."""
    usual = tempfile.tempdir
    with tempfile.TemporaryDirectory(prefix="unknot-", ignore_cleanup_errors=True) as folder:
        tempfile.tempdir = os.path.realpath(folder)
        try:
            yield Path(tempfile.tempdir)
        finally:
            tempfile.tempdir = usual

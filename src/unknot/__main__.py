"""The command as a process of its own."""

import atexit
import gc
import os
import signal
import sys

_INTERRUPTED = 130


def run() -> None:
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:  # As it is for a background job.
        signal.signal(signal.SIGINT, _stop)
    # Collecting garbage during imports, and again at exit, takes longer than a small analysis.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        from unknot.cli.main import main

        if sys.platform != "win32":  # Polars has just made a wait for input deaf to Ctrl-C.
            signal.siginterrupt(signal.SIGINT, True)
        main()
    finally:
        if signal.getsignal(signal.SIGINT) is _leave:
            sys.exit(_INTERRUPTED)
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # The work is done, and its status stands.


def _stop(*_: object) -> None:
    """Unwind, so that temporary files are removed. A second Ctrl-C does not wait for that."""
    signal.signal(signal.SIGINT, _leave)
    sys.unraisablehook = _leave  # Raised in a finalizer, the exit would be ignored.
    try:
        os.write(2, b"\nStopped.\n" if os.isatty(2) else b"Stopped.\n")
    finally:
        # A library that is cut short while it loads reports errors of its own.
        for descriptor in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        sys.exit(_INTERRUPTED)


def _leave(*_: object) -> None:
    os._exit(_INTERRUPTED)


if __name__ == "__main__":
    run()

"""The command as a process of its own."""

import atexit
import gc


def run() -> None:
    # Collecting garbage during imports, and again at exit, takes longer than a small analysis.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    from unknot.cli.main import main

    main()


if __name__ == "__main__":
    run()

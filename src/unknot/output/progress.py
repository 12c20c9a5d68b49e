"""A progress bar on standard error, drawn only on a terminal."""

import sys
from collections.abc import Iterator

import click


def progress(count: int, label: str) -> Iterator[int]:
    hidden = not (sys.stderr and sys.stderr.isatty())
    with click.progressbar(range(count), label=label, file=sys.stderr, hidden=hidden) as bar:
        yield from bar

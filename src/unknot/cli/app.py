"""The subcommand `app`. Its libraries are an extra, and are imported only when it runs."""

from importlib.util import find_spec
from pathlib import Path

import click

from unknot.cli.streams import BAD_INPUT, fail, show
from unknot.data.formats.folders import find_files
from unknot.errors import InputError
from unknot.examples import PERIODONTAL


@click.command()
@click.argument("data", required=False)
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: any free one]")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def app(data: str | None, port: int, no_browser: bool) -> None:
    """Do the whole analysis by point and click, in your browser.

    DATA is a file to start with, or the word example. Nothing leaves this machine, and only the
    address that is printed opens the app. Ctrl-C stops it and deletes what was uploaded.
    """
    if not find_spec("shiny"):
        fail(
            "The app needs the extra 'app'. In the folder that you installed Unknot from, run: "
            'pip install ".[app]"',
            BAD_INPUT,
        )

    def announce(address: str) -> None:
        show(address)
        show("Unknot is running at that address. Press Ctrl-C to stop it.", err=True)

    try:
        opened = None if data is None else _located(data)

        from unknot.app.page import create
        from unknot.app.server import serve

        serve(lambda uploads: create(opened, uploads), port, announce, browser=not no_browser)
    except InputError as error:
        fail(str(error), BAD_INPUT)


def _located(data: str) -> Path:
    path = Path(data).expanduser()
    if data == "example" and not path.is_file():
        return Path(PERIODONTAL)
    if not (find_files(data) or path.is_file()):
        raise InputError(f"There is no file '{data}'.")
    return path

"""The `unknot` command. Each public analysis is a subcommand, and each keyword a flag."""

import inspect
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

import unknot
from unknot.arguments import checked
from unknot.cli.app import app
from unknot.cli.options import flags
from unknot.cli.streams import BAD_INPUT, delivery, fail, laid_out, prepare, show
from unknot.errors import InputError, nearest
from unknot.examples import PERIODONTAL
from unknot.keywords import analyses, summary
from unknot.output.files import BARE, FORMATS, TEXTS, format_of
from unknot.output.finding import SEVERITIES
from unknot.output.remarks import remarks
from unknot.output.result import Result
from unknot.output.words import visible
from unknot.shell import as_meant

EXAMPLE = "example"
ANALYSES = analyses()

_COMMANDS = ["app", *ANALYSES]
_DATA = (
    f"DATA is a file, a folder, a pattern in quotes, - for standard input, or the word {EXAMPLE}."
)
_Choice = partial(click.Choice, case_sensitive=False)
_FAIL_ON = "Exit with status 1 if a finding is at least this severe."
_OUTPUT = [
    click.Option(["--format"], type=_Choice(FORMATS.values()), help="[default: text]"),
    click.Option(["-o", "--output"], metavar="FILE", help=f"Save as {', '.join(FORMATS)}."),
    click.Option(["--plot"], metavar="NAME", help="The picture to save, if not the main one."),
    click.Option(["--fail-on"], type=_Choice(SEVERITIES), help=_FAIL_ON),
]


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with delivery():  # Of the help and the version.
            return super().parse_args(ctx, args)


class _Subcommands(_Command, click.Group):
    """Each is made when it is asked for, so that only its own analysis is imported."""

    def main(self, args: Sequence[str] | None = None, *others: Any, **settings: Any) -> Any:
        prepare()
        # Left to find them itself on Windows, click would expand the ~ and * of a formula.
        typed = sys.argv[1:] if args is None else args
        return super().main([*map(as_meant, typed)], *others, **settings)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name == app.name:
            return app
        if cmd_name not in ANALYSES and not ctx.resilient_parsing:
            ctx.fail(f"There is no command '{visible(cmd_name)}'. {nearest(cmd_name, _COMMANDS)}")
        return _subcommand(getattr(unknot, cmd_name)) if cmd_name in ANALYSES else None


@click.group(cls=_Subcommands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="unknot")
def main() -> None:
    """Regression with correlated predictors: which are collinear, the cost, and what to do.

    To try it on simulated data that come with it:

    \b
      unknot check example "CAL_change ~ group + CAL + PPD + GMP + plaque + bleeding"

    Or, to point and click in your browser:

    \b
      unknot app
    """


def _subcommand(function: Callable[..., Result]) -> click.Command:
    reading = flags(unknot.read)
    several = "formulas" in inspect.signature(function).parameters

    def run(
        data: str,
        formulas: tuple[str, ...],
        format: str | None,
        output: str | None,
        plot: str | None,
        fail_on: str | None,
        n: int | None,
        **keywords: Any,
    ) -> None:
        try:
            if output and (format or format_of(output)) != format_of(output):
                raise InputError(f"--format {format} does not match the ending of '{output}'.")
            if not output and format not in (None, *TEXTS.values()):
                raise InputError(f"--format {format} needs a file. Add -o result.{format}.")
            _refuse_extra(formulas, several)
            how = {option.name: keywords.pop(option.name) for option in reading}
            source = _read(data, how) if n is None else unknot.matrix(_read(data, how), n=n)
            result = function(
                source, formulas if several else next(iter(formulas), None), **keywords
            )
            _emit(result, format_of(output) if output else format or "text", output, plot)
        except InputError as error:
            fail(str(error), BAD_INPUT)
        except KeyboardInterrupt:  # Polars raises it itself, and click would exit 1.
            sys.exit(130)
        failing = SEVERITIES[: SEVERITIES.index(fail_on) + 1] if fail_on else ()
        sys.exit(int(any(each.severity in failing for each in result.findings)))

    parameters = [
        click.Argument(["data"]),
        click.Argument(["formulas"], nargs=-1, metavar="[FORMULA]..." if several else "[FORMULA]"),
        *flags(function),
        *_OUTPUT,
        *reading,
        *flags(unknot.matrix),
    ]
    text = summary(function)
    described = f"{text}\n\n{_DATA}"
    return _Command(
        function.__name__, None, run, parameters, described, short_help=text.partition("\n")[0]
    )


def _refuse_extra(formulas: tuple[str, ...], several: bool) -> None:
    if formulas and "~" not in formulas[0] and os.path.isfile(formulas[0]):  # noqa: PTH113
        raise InputError(
            'To read several files as one, name their folder, or quote a pattern: "data/*.csv".'
        )
    if len(formulas) > 1 and not several:
        raise InputError(f"'{formulas[1]}' was not expected. Put the formula in double quotes.")


def _read(data: str, how: dict[Any, Any]) -> Any:
    if data == EXAMPLE and not Path(data).is_file():
        return replace(unknot.read(PERIODONTAL, **how), path=EXAMPLE)
    return unknot.read(data, **how)


@checked
def _emit(result: Result, format: str, output: str | None, plot: str | None) -> None:
    if output:
        result.save(output, plot=plot)
    elif format == "text" and not plot:
        show(laid_out(result.blocks(), sys.stdout))
    else:
        show(result.render(format, plot=plot))
    if format in BARE and (said := remarks(result)):
        show(laid_out(said, sys.stderr), err=True)

"""Files in and out."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from unknot.app import exports, saved
from unknot.app.analysis import Analysis, AnalysisCall
from unknot.app.events import event
from unknot.app.guard import TOO_LARGE
from unknot.app.script import script
from unknot.app.workspace import Download, State, Workspace
from unknot.data.source import Source
from unknot.errors import InputError
from unknot.examples import PERIODONTAL

SAVED_ENDING = ".unknot"


def open_upload(space: Workspace, file: Path) -> None:
    """Data start a new analysis, unless a saved one was waiting for them."""
    if file.suffix.lower() == SAVED_ENDING:
        space.choose(saved.load(file))
    else:
        space.commit(State(file, Analysis() if space.state.file else space.analysis))
    space.view.screen = "model" if space.model.formula else "data"


@event
def open_example(space: Workspace) -> None:
    open_upload(space, PERIODONTAL)


@event
def refuse_upload(space: Workspace, name: str) -> None:
    raise InputError(f"{name} is too large. {TOO_LARGE}")


@event
def save_result(space: Workspace, place: str, ending: str) -> None:
    result = space.jobs.latest[place].result
    _offer(space, f"{result.kind}.{ending}", partial(exports.result_file, result, ending))


@event
def save_table(space: Workspace, place: str, at: int, ending: str) -> None:
    shown = space.jobs.latest[place]
    name = f"{shown.result.kind}-table-{at + 1}.{ending}"
    _offer(space, name, partial(exports.table_file, shown.tables[at], ending))


@event
def save_picture(space: Workspace, place: str, name: str, ending: str) -> None:
    result = space.jobs.latest[place].result
    _offer(space, f"{name}.{ending}", lambda: exports.picture_file(result.charts()[name], ending))


@event
def save_report(space: Workspace, ending: str) -> None:
    call = space.analysis.call("report")
    source = space.dataset.source
    _offer(space, f"report.{ending}", lambda: exports.result_file(call.run(source), ending))


@event
def save_script(space: Workspace) -> None:
    """An analysis that this model does not allow would stop the script, so it is left out."""
    analysis = space.analysis
    source = space.dataset.source
    name = _file_name(space)
    has_model = bool(space.draft.formula.terms)
    if not has_model:
        analysis = replace(analysis, model=replace(analysis.model, formula=""))
    settings = {"sensitivity": {}, **analysis.settings} if has_model else analysis.settings
    calls = {each: analysis.call(each) for each in settings if each != "compare"}
    known = {each: space.jobs.finished(repr(call)) for each, call in calls.items()}

    def fails(function: str) -> bool:
        job = known[function]
        return bool(job.error) if job else _is_refused(calls[function], source)

    def written() -> bytes:
        failing = set(filter(fails, calls))
        working = {key: each for key, each in settings.items() if key not in failing}
        return script(replace(analysis, settings=working), name).encode()

    _offer(space, "analysis.py", written)


@event
def save_analysis(space: Workspace) -> None:
    text = saved.dumps(space.analysis, _file_name(space))
    _offer(space, f"analysis{SAVED_ENDING}", text.encode)


def _is_refused(call: AnalysisCall, source: Source) -> bool:
    try:
        call.run(source)
    except InputError:
        return True
    return False


def _file_name(space: Workspace) -> str | None:
    file = space.state.file
    return file.name if file and file != PERIODONTAL else None


def _offer(space: Workspace, name: str, make: Callable[[], bytes]) -> None:
    stem = Path(_file_name(space) or "example").stem
    space.download = Download(f"{stem}-{name}", make)

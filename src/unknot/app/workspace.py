"""All that the app knows. It is kept by the server, so a reload of the page loses nothing."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from unknot.analyses.shared.naming import several
from unknot.app.analysis import Analysis, ModelChoices
from unknot.app.dataset import Dataset
from unknot.app.editing import Draft
from unknot.app.jobs import Job, Jobs
from unknot.app.tools import NAMING_PREDICTORS
from unknot.errors import InputError

_DESIGN_COLUMNS = ("weights", "cluster", "strata", "time")


@dataclass(frozen=True)
class State:
    """What can be undone."""

    file: Path | None = None
    analysis: Analysis = field(default_factory=Analysis)


class Refusal(NamedTuple):
    text: str
    reason: str


@dataclass
class View:
    """Where the user is looking."""

    screen: str = "data"
    tab: str = "variables"
    tool: str = "describe"
    column: str | None = None
    """The one whose settings are open."""
    first_row: int = 0
    searches: dict[str, str] = field(default_factory=dict)
    """By the name of the list."""
    lengths: dict[str, int] = field(default_factory=dict)
    only_model: bool = False
    coefficient: str | None = None
    """The one that the list of variables follows, where the exposure has several."""
    refused_formula: Refusal | None = None
    error: str | None = None
    """Why the last event was refused."""


class Download(NamedTuple):
    name: str
    make: Callable[[], bytes]


@dataclass
class Workspace:
    jobs: Jobs
    state: State = field(default_factory=State)
    past: list[State] = field(default_factory=list)
    future: list[State] = field(default_factory=list)
    view: View = field(default_factory=View)
    download: Download | None = None
    """One that is being prepared."""
    _draft: tuple[Dataset, ModelChoices, Draft] | None = None

    @property
    def analysis(self) -> Analysis:
        return self.state.analysis

    @property
    def model(self) -> ModelChoices:
        return self.analysis.model

    @property
    def reading(self) -> Job[Dataset] | None:
        if (file := self.state.file) is None:
            return None
        read = partial(Dataset.read, file, self.analysis.reading)
        return self.jobs.ask("data", "Reading the file", read)

    @property
    def dataset(self) -> Dataset:
        if (job := self.reading) is None or job.value is None:
            raise InputError("The data have not been read yet.")
        return job.value

    @property
    def draft(self) -> Draft:
        dataset, model = self.dataset, self.model
        if not (self._draft and self._draft[:2] == (dataset, model)):
            self._draft = dataset, model, self.parsed(model.formula)
        return self._draft[2]

    @property
    def design_columns(self) -> list[str]:
        given = (self.model.options.get(key) for key in _DESIGN_COLUMNS)
        return [name for each in given for name in several(each)]

    def parsed(self, formula: str) -> Draft:
        return Draft.of(formula, self.dataset.source, self.design_columns)

    def commit(self, state: State) -> None:
        self.view.refused_formula = None
        if state != self.state:
            self.past.append(self.state)
            self.future.clear()
            self._enter(state)

    def choose(self, analysis: Analysis) -> None:
        self.commit(replace(self.state, analysis=analysis))

    def choose_model(self, model: ModelChoices) -> None:
        self.choose(self.analysis_of(model))

    def analysis_of(self, model: ModelChoices) -> Analysis:
        """With another model, and without any choice that names a predictor which it lacks."""
        present = self.parsed(model.formula).predictors

        def remaining(given: Any, *more: str) -> dict[str, Any]:
            return {
                key: _among(given[key], present)
                for key in NAMING_PREDICTORS.union(more).intersection(given)
            }

        analysis = replace(self.analysis, model=model.with_keywords(remaining(model.question)))
        for function, given in analysis.settings.items():
            moderators = ["by"] if function == "effects" else []
            analysis = analysis.with_settings(function, remaining(given, *moderators))
        return analysis

    def undo(self) -> None:
        self._step(self.past, self.future)

    def redo(self) -> None:
        self._step(self.future, self.past)

    def _step(self, source: list[State], target: list[State]) -> None:
        self.view.refused_formula = None
        if source:
            target.append(self.state)
            self._enter(source.pop())

    def _enter(self, state: State) -> None:
        old, self.state = self.state, state
        if (old.file, old.analysis.reading) != (state.file, state.analysis.reading):
            self.jobs.clear()
            self.download = self._draft = None
        sheets = [each.analysis.reading.get("sheet") for each in (old, state)]
        if old.file != state.file or sheets[0] != sheets[1]:
            self.jobs.latest.clear()
            self.view = View()


def _among(given: Any, present: tuple[str, ...]) -> Any:
    if isinstance(given, list):
        return [name for name in given if name in present]
    return given if given in present else None

"""The analyses of one model that a report draws on. Those that do not apply are not run."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from unknot.analyses.belsley import belsley
from unknot.analyses.check.function import check_case
from unknot.analyses.correlations.function import correlations
from unknot.analyses.describe.function import describe_model
from unknot.analyses.fit.function import fit
from unknot.analyses.residuals.function import residuals
from unknot.analyses.shared.results import Analysis, model_notes
from unknot.analyses.vif import vif
from unknot.data.streaming.streams import room
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.ranking import Diagnosis, diagnose
from unknot.models.model import Model, Need
from unknot.notes import Note
from unknot.output.finding import Finding
from unknot.output.result import Result

COLLINEARITY = {"broken_identity", "dependency", "overlap"}
_VALUES_A_ROW = 10
"""About how many the residuals keep."""


@dataclass(frozen=True, eq=False)
class Study:
    case: Case
    diagnosis: Diagnosis
    checked: Analysis
    exposures: list[str]
    found: dict[str, Result] = field(default_factory=dict)
    """By the name of the analysis."""
    left_out: list[str] = field(default_factory=list)
    """What applied but could not be done, and why."""

    @property
    def model(self) -> Model:
        return self.checked.model

    @property
    def findings(self) -> list[Finding]:
        """With no command, which the reader could not use and which may hold a path."""
        return [replace(each, action=None) for each in self.checked.findings]

    def notes(self, others: Iterable[str]) -> list[str]:
        """Those of the model and any others, each once, less what they quote of the file."""
        own = {str(n): n.unquoted() if isinstance(n, Note) else n for n in model_notes(self.model)}
        return [own.get(note, note) for note in dict.fromkeys([*own, *others])]

    @contextmanager
    def attempting(self, part: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.left_out.append(f"Not included: {part}. {error}")

    def shows(self, *codes: str) -> bool:
        return any(each.code in codes for each in self.checked.findings)

    @property
    def has_suspects(self) -> bool:
        return "describe" in self.found and "suspects" in self.found["describe"].tables

    @property
    def collinear(self) -> bool:
        return self.shows(*COLLINEARITY)


def conduct(case: Case, exposures: list[str], remedy: Callable[[Analysis], Result]) -> Study:
    diagnosis = diagnose(case)
    study = Study(case, diagnosis, check_case(case, diagnosis, answered=False), exposures)
    has = case.model.has
    several = len(case.design.spans) > 1
    costly = any(f.code in COLLINEARITY and f.severity != "note" for f in study.checked.findings)
    needs_remedy = costly or (study.collinear and has(Need.OUTCOME) and case.goal == "predict")
    plan: list[tuple[str, bool, Callable[[Analysis], Result]]] = [
        ("describe", has(Need.VALUES, Need.FORMULA), describe_model),
        ("correlations", several and (has(Need.ROWS) or has(Need.FORMULA)), correlations),
        ("fit", has(Need.OUTCOME), fit),
        ("vif", several, vif),
        ("belsley", study.collinear and (has(Need.ROWS) or has(Need.SUBMODELS)), belsley),
        ("residuals", has(Need.ROWS, Need.OUTCOME), _residuals),
        ("remedies", needs_remedy and has(Need.SUBMODELS), remedy),
    ]
    for name, applies, run in plan:
        if applies:
            with study.attempting(name):
                study.found[name] = run(study.checked)
    return study


def _residuals(checked: Analysis) -> Result:
    if room(checked.model.source, _VALUES_A_ROW) < 1:
        raise InputError("Their tests and plots would hold every row in memory.")
    return residuals(checked)

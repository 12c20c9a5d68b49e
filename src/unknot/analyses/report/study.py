"""The analyses of one model that a report draws on. Those that do not apply are not run."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from unknot.analyses.belsley import belsley
from unknot.analyses.check.function import check_case
from unknot.analyses.correlations.function import correlations
from unknot.analyses.describe.function import describe
from unknot.analyses.effects.function import effects
from unknot.analyses.fit.function import Fit, fit
from unknot.analyses.residuals.function import residuals
from unknot.analyses.shared.results import Analysis
from unknot.analyses.vif import vif
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.models.model import Model, Need
from unknot.output.result import Result

_TANGLES = {"broken_identity", "dependency", "overlap"}
_MOST_QUESTIONS = 4


@dataclass(frozen=True, eq=False)
class Study:
    case: Case
    checked: Analysis
    exposures: list[str]
    found: dict[str, Result] = field(default_factory=dict)
    """By the name of the analysis."""
    simple_effects: list[Result] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """What applied but could not be done, and why."""

    @property
    def model(self) -> Model:
        return self.checked.model

    def shows(self, *codes: str) -> bool:
        return any(each.code in codes for each in self.checked.findings)

    @property
    def tangled(self) -> bool:
        return self.shows(*_TANGLES)

    @property
    def own_inference(self) -> bool:
        """Whether the fit was given errors or intervals other than those that `check` shows."""
        if "fit" not in self.found:
            return False
        facts = self.found["fit"].facts
        usual = facts["errors"] == "ordinary" and facts["intervals"] in ("t", "Wald")
        return not usual or facts["level"] != 0.95


def conduct(
    case: Case, given: object, exposures: list[str], remedy: Callable[[Analysis], Result]
) -> Study:
    model, checked = case.model, check_case(case)
    study = Study(case, checked, exposures)
    rows, outcome = model.source.has_rows, model.design.outcome is not None
    several = len(model.design.spans) > 1
    costly = any(each.code in _TANGLES and each.severity != "note" for each in checked.findings)
    needs_remedy = costly or (study.tangled and outcome and case.goal == "predict")
    own = given if isinstance(given, Fit) and given.kind == "fit" else None
    plan: list[tuple[str, bool, Callable[[], Result]]] = [
        ("describe", rows and not model.origin, partial(describe, checked)),
        ("correlations", several and (rows or not model.origin), partial(correlations, checked)),
        ("fit", outcome, lambda: own or fit(checked)),
        ("vif", several, partial(vif, checked)),
        ("belsley", study.tangled and (rows or not model.borrowed), partial(belsley, checked)),
        ("residuals", rows and outcome, partial(residuals, checked)),
        ("remedies", needs_remedy and not model.borrowed, partial(remedy, checked)),
    ]
    for name, applies, run in plan:
        try:
            if applies:
                study.found[name] = run()
        except InputError as error:
            study.left_out.append(f"Not included: {name}. {error}")
    if model.has(Need.ESTIMATES):
        study.simple_effects.extend(_simple_effects(study))
    return study


def _simple_effects(study: Study) -> list[Result]:
    """A variable's effect for each interaction or, where that cannot be had, the terms' tests."""
    design = study.model.design
    products = (at for at, term in enumerate(design.formula.terms) if len(term.parts) > 1)
    joined = [design.variables_of([at]) for at in products]
    asked = [name for name in study.exposures if any(name in names for names in joined)]
    for names in joined:
        if not set(names) & set(asked):
            asked.append(names[0])
    found: list[Result] = []
    for name in asked[:_MOST_QUESTIONS]:
        with suppress(InputError):  # The tests below then stand in for it.
            found.append(effects(study.checked, of=name))
    return found + ([effects(study.checked)] if len(found) < len(asked) else [])

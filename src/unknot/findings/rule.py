"""What a rule is, and whether a model allows it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence
from unknot.inference.kinds import infer
from unknot.models.families.family import Check
from unknot.models.model import Need
from unknot.models.samples import MOST_VARIABLES, numeric_predictors
from unknot.output.finding import Finding

_FEWEST_RESIDUAL_DF = 8


class Condition(Enum):
    """What a rule may need of the data or of the fit."""

    SPARE_ROWS = auto()
    INTERCEPT = auto()
    FINITE_ESTIMATES = auto()
    RESIDUALS = auto()
    FEW_PREDICTORS = auto()
    BASELINE_OR_FEW_PREDICTORS = auto()


@dataclass(frozen=True)
class Rule:
    subject: str
    """What it checks, for the lists of what was fine and of what was not checked."""
    find: Callable[[Case, Earlier], Sequence[Evidence]]
    word: Callable[[Case, Any], Finding]
    """Puts one piece of that evidence into words."""
    needs: tuple[Need | Check | Condition, ...] = ()
    covered_by: tuple[type[Evidence], ...] = ()
    """Other evidence that can hold its symptoms, making its silence no all-clear."""
    void_after: tuple[type[Evidence], ...] = ()
    """Earlier evidence that leaves its tests no meaning."""
    own_model: bool = False
    """Whether it is about the model as it was asked for, and not `Case.judged`."""

    def is_covered(self, seen: Sequence[Evidence]) -> bool:
        return any(isinstance(each, self.covered_by) for each in seen)


def why_not(case: Case, need: Need | Check | Condition) -> str | None:
    """None if the need is met. A check that does not apply to the model has no reason to give."""
    model = case.model
    match need:
        case Check() if model.given_outcome and need in model.family.checks:
            return f"as {model.why_not(Need.OUTCOME)}"
        case Check() if not model.checks(need):
            return ""
        case Need.OUTCOME if case.circular:
            return "as the outcome is a formula of the predictors"
        case Need.OUTCOME if model.has(Need.FORMULA) and not model.has(need):
            return ""
        case Need() if reason := model.why_not(need):
            return f"as {reason}"
        case Condition.SPARE_ROWS if case.saturated:
            return "for want of rows"
        case Condition.INTERCEPT if not model.base.constant:
            return "as crude effects have an intercept and the model has none"
        case Condition.FINITE_ESTIMATES if model.separation and not case.has_estimates:
            return "as the fit has no finite solution"
        case Condition.RESIDUALS if not model.converged:
            return "as the fit has no finite solution"
        case Condition.RESIDUALS if model.unpenalized and not model.unpenalized.converged:
            return "as only the penalty keeps the fit finite"
        case Condition.RESIDUALS if model.df_residual < _FEWEST_RESIDUAL_DF:
            return "for want of rows"
        case Condition.RESIDUALS if not (model.has(Need.FORMULA) or infer(model).uses_deviance):
            return f"as its tests would need a refit, and {model.why_not(Need.FORMULA)}"
        case Condition.BASELINE_OR_FEW_PREDICTORS if not case.baseline:
            return why_not(case, Condition.FEW_PREDICTORS)
        case Condition.FEW_PREDICTORS if len(numeric_predictors(model)) > MOST_VARIABLES:
            return f"as there are more than {MOST_VARIABLES} numeric predictors"
    return None

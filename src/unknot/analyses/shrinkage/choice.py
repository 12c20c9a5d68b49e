"""How the penalty or the number of components is to be chosen, and whether a model allows that."""

from dataclasses import dataclass
from typing import Literal

from unknot.errors import InputError
from unknot.models.folds import Folds, split
from unknot.models.model import Model, Need
from unknot.remedy.overfitting import why_no_shrinkage

Rule = Literal["min", "1se"]


@dataclass(frozen=True)
class Choice:
    kind: str
    title: str
    given: float | None
    rule: str
    folds: int
    seed: int
    nested: bool

    def __post_init__(self) -> None:
        if self.given is not None and not 0 <= self.given < 1e100:
            wanted = "components must be a whole number, 0 or more"
            if self.key == "penalty":
                wanted = "The penalty must be a number from 0 to 1e100"
            raise InputError(f"{wanted}, not {self.given!r}.")
        if self.nested and not self.validated:
            raise InputError(
                f"nested repeats a cross-validated choice of {self.key}; none is made."
            )

    @property
    def key(self) -> str:
        return "penalty" if self.kind in ("ridge", "lasso") else "components"

    @property
    def validated(self) -> bool:
        return self.given is None and self.rule != "gcv"


def folds_for(model: Model, choice: Choice) -> Folds | None:
    model.require(choice.title, Need.OUTCOME, Need.OBSERVED, Need.PREDICTION)
    if reason := why_no_shrinkage(model):
        raise InputError(
            f"{choice.title} is not possible, as {reason}. Use prune or combine, or name one "
            "event, as in I(y == 'a'), for a logistic model."
        )
    if model.spec.firth:
        raise InputError(
            f"{choice.title} shrinks the estimates itself, and Firth's method would be a second "
            "penalty. Leave firth out, or set it to False."
        )
    if choice.rule == "gcv" and (reason := why_no_gcv(model)):
        raise InputError(f"{reason} Use the rule min or 1se.")
    if choice.folds and model.has(Need.ROWS):
        return split(model, choice.folds, choice.seed)
    if choice.validated:
        reason = model.why_not(Need.ROWS) or "folds is 0"
        other = ", or use the rule gcv" if choice.kind == "ridge" and not why_no_gcv(model) else ""
        raise InputError(f"Cannot cross-validate, as {reason}. Give the {choice.key}{other}.")
    return None


def why_no_gcv(model: Model) -> str:
    if not model.family.normal:
        return "GCV is for linear models."
    if model.clusters:
        return "GCV stands for leaving out one row at a time, which would split the clusters."
    if model.periods:
        return "GCV stands for leaving out one row at a time, which would ignore their order."
    return ""

"""What may be asked of a model, why one falls short, and what the user can do about it."""

from enum import Enum, auto
from typing import TYPE_CHECKING

from unknot.engine.fixed_effects import NO_LEVERAGE

if TYPE_CHECKING:
    from unknot.models.model import Model


class Need(Enum):
    """What an analysis or a rule may need of a model."""

    ROWS = auto()
    """The rows themselves, as they were observed, and not only a summary of them."""
    VALUES = auto()
    """The rows, though some of their values may be imputed."""
    OBSERVED = auto()
    """No imputed value, whether in the rows or in their summary."""
    ESTIMATES = auto()
    """Coefficients, whoever fitted them."""
    OUTCOME = auto()
    """An outcome that can be fitted here."""
    SUBMODELS = auto()
    """The same kind of model with fewer of its terms."""
    FORMULA = auto()
    """A formula that can be changed, and that can code new rows."""
    PREDICTION = auto()
    """Expected values in rows that were not fitted, as cross-validation needs too."""
    LEVERAGE = auto()
    """Each row's leverage."""
    MEAN = auto()
    """One expected value of the outcome in each row, as a generalized linear model has."""
    ONE_EQUATION = auto()
    """One coefficient for each column. A model without it has `equations` that do."""


_AS_PRECISION = "In a logistic or Poisson model, precision weights give the same estimates."
_WAYS_OUT = {
    Need.PREDICTION: "Write them before the |, with factor(), to estimate them.",
    Need.LEVERAGE: "Absorb fewer or coarser factors.",
    Need.MEAN: "",
    Need.ONE_EQUATION: "Name one event, as in I(y == 'a'), for a logistic model.",
}


def why_not(model: "Model", need: Need) -> str:
    external = model.estimator.fit is None
    no_refit = f"Unknot cannot refit {model.origin}"
    match need:
        case Need.ROWS | Need.VALUES if not model.source.has_rows:
            return f"{model.origin or 'a matrix'} does not keep its rows"
        case Need.ROWS | Need.OBSERVED if model.completed:
            return "it would treat imputed values as observed"
        case Need.ROWS if model.counted:
            return "the cases that the weights count are too many to hold one by one"
        case Need.ESTIMATES if external:
            return ""
        case Need.ESTIMATES | Need.OUTCOME if not model.design.outcome:
            return no_refit if model.origin else "the formula has no outcome"
        case Need.SUBMODELS if external or (model.origin and not model.source.has_rows):
            return no_refit
        case Need.FORMULA if model.origin:
            return f"only {model.origin} knows how its formula codes the data"
        case Need.PREDICTION if model.design.absorbed:
            return "the fixed effects are absorbed, not estimated"
        case Need.LEVERAGE if (fixed := model.design.absorbed) and not fixed.has_leverage:
            return NO_LEVERAGE
        case Need.LEVERAGE if model.family.joint:
            return f"the rows of a {model.family.title} model have no leverage of their own"
        case Need.MEAN if model.family.joint:
            return f"a {model.family.title} model has no single expected value for a row"
        case Need.ONE_EQUATION if model.equation is None and model.n_equations > 1:
            return "each category of the outcome has coefficients of its own"
    return ""


def way_out(model: "Model", need: Need) -> str:
    if need is Need.ROWS and model.counted:
        return _AS_PRECISION
    if need is Need.LEVERAGE and model.family.joint:
        return ""
    if need in _WAYS_OUT:
        return _WAYS_OUT[need]
    if need in (Need.OUTCOME, Need.ESTIMATES) and not model.origin:
        return 'Give one, as in "y ~ a + b".'
    if model.completed:
        return "Set impute to 0 to use the complete cases."
    if need is Need.OUTCOME and model.has(Need.ESTIMATES):
        return "Pass the data instead. To see the fit's own estimates, use check."
    return "Pass the data instead."

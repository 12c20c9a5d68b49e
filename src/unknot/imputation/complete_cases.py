"""The fit that a pooled model is set beside, and that answers questions about single rows."""

from dataclasses import replace

from unknot.errors import InputError
from unknot.models.fitting import fit_design
from unknot.models.model import Model


def complete_cases(model: Model) -> Model | None:
    """In the same columns. None if those rows cannot be fitted."""

    def fit() -> Model | None:
        spec = replace(model.spec, impute=0)
        try:
            return fit_design(spec, model.design, model.source.observed, model)
        except InputError:
            return None

    return model.remember("complete cases", fit)

"""Information criteria of a model's subsets, and the tests that go with them or stand in."""

from collections.abc import Iterable
from functools import cache, lru_cache, partial

import numpy as np

from unknot.data.variables import Array
from unknot.inference.distributions import Test, chi_squared_test
from unknot.inference.kinds import infer
from unknot.models.model import Model
from unknot.models.nesting import is_nested
from unknot.models.subsets.recoding import may_recode
from unknot.models.subsets.trials import Terms, Trial, fit_of, toggled


def is_quasi(model: Model) -> bool:
    """Whether its fits are compared by QAIC and QBIC."""
    return model.family.log_likelihood is None and infer(model).uses_deviance


def criteria(model: Model, trials: Iterable[Trial], penalty: float, quasi: bool) -> Array:
    """AIC or BIC, by the penalty. QAIC and QBIC scale the deviance by the model's dispersion."""
    deviances, ranks, _ = (np.array(each, float) for each in zip(*trials, strict=True))
    deviances = np.maximum(deviances, model.rounding)
    if quasi:
        return deviances / np.maximum(model.dispersion, model.rounding) + penalty * ranks
    parameters = ranks + model.family.extra_parameters
    return penalty * parameters - 2 * model.log_likelihood(deviances)


def deviances_suffice(model: Model) -> bool:
    """Whether the test between two subsets needs no more of them than their trials."""
    return infer(model).uses_deviance and (model.family.fixed_dispersion or model.family.normal)


def trial_test(model: Model, one: Trial, other: Trial) -> Test:
    """What `Inference.test_against` gives where deviances suffice, with no model to build."""
    smaller, larger = (one, other) if one.rank < other.rank else (other, one)
    df = larger.rank - smaller.rank
    gain = max(smaller.deviance - larger.deviance, 0)
    if model.fits_perfectly(smaller.deviance):
        gain = np.nan
    if model.family.fixed_dispersion:
        return chi_squared_test(gain, df)
    df_residual = model.df_residual + model.rank - larger.rank
    scaled = gain * df_residual / max(larger.deviance, model.rounding)
    return chi_squared_test(scaled, df, df_residual)


class MoveTests:
    """The model's own test of a term that enters or leaves a subset, in the larger of the two."""

    def __init__(self, model: Model) -> None:
        self._design = model.design
        self._test_within = cache(self._test)
        self.fit = lru_cache(2)(partial(fit_of, model))

    def __call__(self, terms: Terms, term: int) -> Test:
        return self._test_within(terms if term in terms else (*terms, term), term)

    def _test(self, terms: Terms, term: int) -> Test:
        larger = self.fit(terms)
        assert larger
        if may_recode(self._design):  # Other terms may take over some of its columns.
            smaller = self.fit(toggled(terms, term))
            if smaller is None:
                return infer(larger).overall_test()
            if is_nested(smaller, larger):
                return infer(larger).test_against(smaller)
        place = larger.design.formula.terms.index(self._design.formula.terms[term])
        return infer(larger).test([place])

"""A fitted model, or a bare table of predictors: what every analysis starts from."""

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from unknot.data.source import Batch, Source
from unknot.data.variables import Array
from unknot.design.design import Design
from unknot.design.outcome import Outcome
from unknot.engine.block import DesignBlock
from unknot.engine.passes import Rows
from unknot.engine.summary import summarise
from unknot.errors import InputError
from unknot.formula.terms import Formula
from unknot.models.absorbing import absorb
from unknot.models.cases import Tally
from unknot.models.clusters import Clusters
from unknot.models.families.family import Check, Family, Totals
from unknot.models.likelihood import Likelihood
from unknot.models.needs import Need as Need
from unknot.models.needs import way_out, why_not
from unknot.models.options import FREQUENCY, ORDINARY
from unknot.models.parameters import Parameters
from unknot.models.regression import Regression, mean_regression, solve
from unknot.models.separation import Separation
from unknot.models.spec import Spec, Uncertainty
from unknot.models.subset import withheld
from unknot.models.survey import Survey

T = TypeVar("T")


class Scores(NamedTuple):
    """A row's score for the coefficients is its design row times `score`."""

    block: DesignBlock
    score: Array
    weights: Array
    """The fit's, which give each row's leverage."""


class GivenCovariance(NamedTuple):
    """Another library's robust covariance that no spec gives, as fields of a `Covariance`."""

    kind: str
    dispersion: float
    df: float
    root: Array
    only: Array | None = None


@dataclass(frozen=True)
class Estimator:
    """A way to estimate. One that cannot be repeated here has no functions."""

    name: str
    fit: Callable[["Model"], "Model"] | None = None
    """From a model that has only its `base`."""
    drop: Callable[["Model", Array], "Model"] | None = None
    """With some working columns held at zero."""
    scores: Callable[["Model", Batch], Scores] | None = None
    iterative: bool = False
    """Whether a fit takes passes of its own. If not, the summary answers every question."""


@dataclass(frozen=True, eq=False)
class Model:
    spec: Spec
    family: Family
    estimator: Estimator
    source: Source
    n: int
    missing: Counter[str]
    """Of the rows left out, how many lack each variable."""
    base: Regression
    """Under the given weights. Exact dependencies are judged here."""
    fit: Regression
    """Under the fit's weights, which for least squares are the given ones."""
    totals: Totals = field(default_factory=Totals)
    deviance: float = np.nan
    """NaN if there is no outcome, or the fit did not settle."""
    null_deviance: float = np.nan
    pearson: float = np.nan
    """The sum of squared Pearson residuals."""
    events: float = np.nan
    converged: bool = True
    separation: Separation | None = None
    penalty: float = 0.0
    """What the estimator adds to the log-likelihood."""
    unpenalized: "Model | None" = None
    origin: str = ""
    """The library and kind of a model that was fitted elsewhere."""
    given: GivenCovariance | None = None
    given_outcome: Outcome | None = None
    """That of such a fit if it cannot be repeated here. It is only described, and never read."""
    external_errors: bool = False
    """Whether that fit's errors are of a kind that no regression here can be given."""
    clusters: Clusters | None = None
    periods: Clusters | None = None
    """The distinct times, in order. Folds and resamples follow them, unless there are clusters."""
    survey: Survey | None = None
    copies: int = 0
    """If the model is `counted`, by how many its `n` cases outnumber their rows."""
    cases: Tally | None = None
    """If it is `counted`, the cases that its rows stand for."""
    repeats: Callable[[Batch], Array] | None = None
    """In a resample, how often each row was drawn. The weights already hold that."""
    completed: tuple["Model", ...] = ()
    """The fits that it pools, one for each imputation."""
    parameters: Parameters | None = None
    equation: int | None = None
    """Of a model with several equations, the one that this stands for, through every refit."""
    _known: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle may be handed on, so it gets no column or row that the model does not use."""
        formula, source = self.design.formula, self.source
        if self.spec.subset is not None and not source.stream and source.has_rows:
            design = (formula.weights, *formula.auxiliary)
            source = withheld(source, [name for name in formula.variables if name not in design])
        source = source.only(formula.variables)
        parameters = self.parameters and self.parameters.reading(source)
        return vars(self) | {"source": source, "parameters": parameters, "_known": {}}

    @property
    def deviance_explained(self) -> float:
        """As a share of the null deviance. For least squares it is R²."""
        return 1 - self.deviance / self.null_deviance

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._known:
            self._known[key] = compute()
        return self._known[key]

    def annotated(self, formula: Formula) -> "Model":
        """The same fit, under a formula that differs only in what it records, such as notes."""
        design = replace(self.design, formula=formula)
        base = replace(self.base, design=design)
        fit = base if self.fit is self.base else replace(self.fit, design=design)
        return replace(self, base=base, fit=fit)

    def has(self, *needs: Need) -> bool:
        return not any(map(self.why_not, needs))

    def require(self, purpose: str, *needs: Need) -> None:
        for need in needs:
            if not self.has(need):
                raise self.refusal(purpose, need)

    def refusal(self, purpose: str, need: Need) -> InputError:
        reason = f"{purpose} is not possible, as {self.why_not(need)}."
        return InputError(f"{reason} {way_out(self, need)}".strip())

    def why_not(self, need: Need) -> str:
        """Why the model does not meet a need, as a clause. It is empty if it does."""
        return why_not(self, need)

    def checks(self, check: Check) -> bool:
        return self.design.outcome is not None and check in self.family.checks

    @property
    def design(self) -> Design:
        return self.base.design

    @property
    def described_outcome(self) -> Outcome | None:
        return self.design.outcome or self.given_outcome

    @property
    def rows(self) -> Rows:
        """Where to run a pass that codes the design."""
        return self.design.rows(self.source)

    @property
    def counted(self) -> bool:
        """Whether it has frequency weights, and their rows are not repeated in its source."""
        return self.spec.weight_type == FREQUENCY and self.source.row_numbers is None

    @property
    def tally(self) -> Tally:
        """What a reader is told of the data's size and their gaps, in the same units as `n`."""
        return self.cases or Tally(self.source.height, self.missing)

    @property
    def errors(self) -> str:
        """The kind of standard errors. For clusters, the default is that of sandwich::vcovCL."""
        if self.given:
            return self.given.kind
        if self.spec.uncertainty is Uncertainty.SURVEY:
            return "survey"
        if self.spec.errors or self.spec.cluster is None:
            return self.spec.errors or ORDINARY
        return "HC1" if self.family.normal else "HC0"

    @cached_property
    def rank(self) -> int:
        """How many parameters are estimated, short of any dispersion."""
        outcome, columns = self.design.outcome, self.base.working.rank
        others = outcome.intercepts - outcome.equations if outcome else 0
        return columns * self.n_equations + others + self.design.absorbed_df

    @property
    def n_equations(self) -> int:
        return self.design.outcome.equations if self.design.outcome else 1

    @property
    def sample_size(self) -> float:
        """As BIC counts it. For censored times it is the events."""
        return self.events if self.censored else self.n

    @property
    def censored(self) -> bool:
        return bool(self.design.outcome and self.design.outcome.survival)

    @property
    def n_within(self) -> int:
        """The rows less the absorbed effects: as many as would give the same df without them."""
        absorbed = self.design.absorbed
        return self.n - (absorbed.df + absorbed.redundant if absorbed else 0)

    @cached_property
    def df_residual(self) -> int:
        return max(self.n_within - self.rank + self.design.absorbed_df, 0)

    @cached_property
    def overfull(self) -> bool:
        """Whether there are so few rows that columns repeat each other whatever their values."""
        columns = len(self.design.fitted) - self.base.flat.sum()
        return self.n_within == self.base.working.rank < columns

    @property
    def settled(self) -> bool:
        """Whether the estimates are at the maximum, though some may be infinite there."""
        return self.estimator.fit is None or not np.isnan(self.deviance)

    @property
    def separated(self) -> Array:
        """The columns whose coefficient has no finite estimate because of separation."""
        if self.separation is None:
            return np.zeros(len(self.design.columns), bool)
        if self.separation.rows == self.n:
            return self.base.estimable
        fits = [self.fit]
        if self.parameters and not self.has(Need.ONE_EQUATION):
            fits = list(self.parameters.equations)
        return self.base.estimable & np.any([each.relations.any(axis=1) for each in fits], axis=0)

    @property
    def estimated(self) -> Array:
        """The columns whose estimate is unique, finite and at the maximum."""
        if self.estimator.fit is None:
            return np.arange(len(self.design.columns)) > 0
        return self.base.estimable & ~self.separated & self.settled

    @property
    def pearson_dispersion(self) -> float:
        if self.family.joint:
            return 1.0
        return self.pearson / self.df_residual if self.df_residual else np.nan

    @property
    def dispersion(self) -> float:
        """The factor that the model puts on the variance of a row of weight 1."""
        return 1.0 if self.family.fixed_dispersion else self.pearson_dispersion

    @property
    def kernel(self) -> float:
        """The part of the log-likelihood that depends on the coefficients."""
        return self.totals.saturated - self.deviance / 2

    def log_likelihood(self, deviance: float | None = None) -> float:
        """Of the fit, or of another to the same rows that has some deviance. A survey has none."""
        if self.family.log_likelihood is None or self.spec.is_survey:
            return np.nan
        deviance = self.deviance if deviance is None else deviance
        return self.family.log_likelihood(deviance, self.n, self.totals)

    @property
    def rounding(self) -> float:
        """Below this a deviance is only rounding, and one perfect fit is as good as any."""
        if self.estimator.iterative:
            return 1e-10
        summary = self.base.summary
        outcome = summary.root[1:, -1]
        return float(outcome @ outcome * 1e-24 + self.design.grain[-1] ** 2 * summary.weight)

    def fits_perfectly(self, deviance: float | None = None) -> bool:
        """Whether the model, or a submodel with some deviance, leaves nothing to test.

        A Poisson fit that meets every count still has its variance, so its tests stand.
        """
        if self.family.fixed_dispersion and not self.separation:
            return False
        return bool((self.deviance if deviance is None else deviance) <= self.rounding)

    @property
    def geometry(self) -> Regression:
        """Where collinearity is measured. A fit with no finite maximum has no weights to use."""
        return self.fit if self.converged else self.base

    @cached_property
    def unweighted(self) -> Regression:
        if not self.design.weighted:
            return self.base
        if self.completed:
            return mean_regression([each.unweighted for each in self.completed])
        design = absorb(self.design, self.source, weighted=False)
        summary, _ = summarise(self.rows, lambda batch: (design.code(batch), {}))
        return solve(design, summary)

    @property
    def likelihood(self) -> Likelihood:
        """As a function of the coefficients."""
        kept = np.flatnonzero(self.base.working.kept)
        firth = self.unpenalized is not None
        given = self.design, self.family, self.rows, self.base.summary, kept
        return Likelihood(*given, firth=firth, counted=self.counted)

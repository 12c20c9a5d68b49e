"""The options of a model. They are declared here, and every analysis and command takes them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from enum import Enum, auto
from typing import Annotated, Any, TypedDict

from unknot import limits
from unknot.arguments import Option
from unknot.data.names import quoted
from unknot.data.source import Source
from unknot.design.screening import OUTSIDE_SUBSET
from unknot.errors import InputError
from unknot.formula.absorbed import extended
from unknot.formula.terms import Formula, read_formula
from unknot.models.families import FAMILIES, family_named
from unknot.models.families.family import Family
from unknot.models.families.linear import LINEAR

ORDINARY = "ordinary"
HAC = "HAC"
ERRORS = (ORDINARY, "HC0", "HC1", "HC2", "HC3", HAC)
WEIGHT_TYPES = PRECISION, FREQUENCY, SAMPLING = "precision", "frequency", "sampling"

_MOST_WAYS = 4
_COLUMN_OF_WAY = re.compile(r"`((?:\\.|[^`\\])*)`(?=:|$)|([^:]+)")


def columns_in(way: str) -> list[str]:
    """The columns whose combinations are one way of clustering, as in site:id."""
    found = _COLUMN_OF_WAY.findall(way)
    return [plain or re.sub(r"\\(.)", r"\1", inside) for inside, plain in found] or [way]


def way_of(columns: Iterable[str]) -> str:
    return ":".join(name if columns_in(name) == [name] else quoted(name) for name in columns)


def _one_or_several(ways: Iterable[str]) -> str | tuple[str, ...] | None:
    if len(given := list(ways)) > _MOST_WAYS:
        raise InputError(
            f"cluster must be the name of a column, or a list of at most {_MOST_WAYS} names. Add "
            "the ids to the data."
        )
    distinct = tuple(dict.fromkeys(given))
    return distinct[0] if len(distinct) == 1 else distinct or None


class Uncertainty(Enum):
    """Where a model's errors come from. `inference.kinds` has the covariance for each."""

    MODEL = auto()
    ROWS = auto()
    """The scores of independent rows."""
    CLUSTERS = auto()
    MULTIWAY = auto()
    FEW_CLUSTERS = auto()
    """With a correction for each cluster's leverage."""
    SERIES = auto()
    SURVEY = auto()


class ModelOptions(TypedDict, total=False):
    """One that is left out, or None, keeps its default or a fitted model's own value."""

    family: Annotated[
        str | None,
        Option("By default logistic for a two-valued outcome, else linear.", tuple(FAMILIES)),
    ]
    weights: Annotated[str | None, Option("A column of weights.")]
    weight_type: Annotated[
        str | None,
        Option(
            "Whether weights are inverse variances, counts of rows, or a survey's.", WEIGHT_TYPES
        ),
    ]
    subset: Annotated[
        str | None, Option('A condition that picks the rows, such as age >= 18 & sex == "F".')
    ]
    offset: Annotated[str | None, Option("A column added to the linear predictor as it is.")]
    errors: Annotated[
        str | None,
        Option(
            "Standard errors. HC3 allows for unequal variance, and HAC for autocorrelation too. "
            "With cluster, HC2 and HC3 correct for few clusters.",
            ERRORS,
        ),
    ]
    cluster: Annotated[
        str | Iterable[str] | None,
        Option(
            "A column of ids whose rows may be correlated: a patient, or a survey's unit. Several "
            "give multi-way clusters, and site:id is one id made of two columns."
        ),
    ]
    time: Annotated[
        str | None, Option("A column of dates or numbers that orders the rows, for HAC and folds.")
    ]
    lags: Annotated[int | None, Option("The lags of HAC errors; by default Newey and West's rule.")]
    strata: Annotated[
        str | None, Option("A survey's strata. Any weights are then sampling weights.")
    ]
    impute: Annotated[
        int | None, Option("The number of multiple imputations of missing predictors, such as 20.")
    ]
    firth: Annotated[
        bool | None, Option("Use Firth's penalized likelihood, which is finite under separation.")
    ]
    profile: Annotated[
        bool | None, Option("Give profile-likelihood intervals and tests in place of Wald's.")
    ]
    level: Annotated[float | None, Option("The confidence level of intervals; 0.95 by default.")]


@dataclass(frozen=True)
class Spec:
    """How a formula is fitted and its uncertainty found. Every refit of a model keeps it."""

    family: Family | None = None
    """None leaves the choice to the outcome."""
    weights: str | None = None
    weight_type: str | None = None
    """None leaves the choice to `weights.weighed`. Another library's weights never have one."""
    subset: str | None = None
    offset: str | None = None
    errors: str | None = None
    cluster: str | tuple[str, ...] | None = None
    time: str | None = None
    lags: int | None = None
    impute: int = 0
    strata: str | None = None
    firth: bool = False
    profile: bool = False
    level: float = 0.95

    def __post_init__(self) -> None:
        if not 0 < self.level < 1:
            raise InputError(
                f"The level must lie between 0 and 1, as 0.95 does; it is {self.level!r}."
            )
        if self.impute and not 2 <= self.impute <= limits.IMPUTATIONS:
            raise InputError(
                f"impute is the number of imputations, from 2 to {limits.IMPUTATIONS:,}, such as "
                f"20; it is {self.impute!r}."
            )
        if self.impute and (self.firth or self.profile):
            raise InputError("Imputations are pooled by Wald's method, without firth and profile.")
        if self.errors not in (None, *ERRORS):
            raise InputError(
                f"errors must be HC3 (advised), HC0 to HC2, HAC or ordinary, not {self.errors!r}."
            )
        self._check_weights()
        self._check_dependence()

    def _check_dependence(self) -> None:
        if self.ways and self.errors in (ORDINARY, HAC):
            raise InputError(
                "Clustered errors already allow for any correlation within a cluster. Leave errors "
                "out, or choose HC0 to HC3."
            )
        if self.ways[1:] and (self.is_survey or self.errors in ("HC2", "HC3")):
            raise InputError("A survey, and HC2 and HC3 errors, take one way of clustering.")
        if self.lags is not None and (self.errors != HAC or self.lags < 0):
            raise InputError("lags is a whole number, 0 or more, and goes with errors set to HAC.")
        if self.errors == HAC and self.weight_type == FREQUENCY:
            raise InputError("HAC errors need rows in order, so they go without frequency weights.")

    @property
    def ways(self) -> tuple[str, ...]:
        """Of clustering."""
        return (self.cluster,) if isinstance(self.cluster, str) else self.cluster or ()

    @property
    def clustered_by(self) -> str:
        return " and ".join(self.ways)

    def _check_weights(self) -> None:
        kind = self.weight_type
        if kind not in (None, *WEIGHT_TYPES):
            raise InputError(f"weight_type must be precision, frequency or sampling, not {kind!r}.")
        if kind in (PRECISION, FREQUENCY) and self.strata is not None:
            raise InputError(f"Strata are a survey's, so its weights cannot be {kind} weights.")
        if kind in (PRECISION, FREQUENCY) and self.weights is None:
            raise InputError("weight_type says what the weights are. Name their column in weights.")
        if self.strata is not None and self.errors:
            raise InputError("A survey's strata give design-based errors. Leave errors out.")
        if self.is_survey and (self.errors == ORDINARY or self.firth or self.profile):
            raise InputError(
                "Sampling weights and strata rule out ordinary errors, firth and profile. If this "
                "is no survey, set weight_type to precision."
            )

    @property
    def is_survey(self) -> bool:
        return self.weight_type == SAMPLING or self.strata is not None

    @property
    def uncertainty(self) -> Uncertainty:
        """Sampling weights may have a sandwich's errors on request, as is usual with IPW."""
        if self.is_survey and not self.errors:
            return Uncertainty.SURVEY
        if self.ways[1:]:
            return Uncertainty.MULTIWAY
        if self.ways:
            corrected = self.errors in ("HC2", "HC3")
            return Uncertainty.FEW_CLUSTERS if corrected else Uncertainty.CLUSTERS
        if self.errors == HAC:
            return Uncertainty.SERIES
        return Uncertainty.MODEL if self.errors in (None, ORDINARY) else Uncertainty.ROWS

    @property
    def robust(self) -> bool:
        """Whether errors come from the scores, which rules out likelihood ratios."""
        return self.uncertainty is not Uncertainty.MODEL

    @property
    def independent_rows(self) -> bool:
        """Whether the rows are a simple sample, as tests that only count rows assume."""
        return self.uncertainty in (Uncertainty.MODEL, Uncertainty.ROWS)

    @property
    def without_errors(self) -> "Spec":
        """The same rows under the same weights, for estimates that are given no errors."""
        kind = None if self.is_survey else self.weight_type
        return Spec(self.family, self.weights, kind, self.subset)

    @property
    def linear(self) -> "Spec":
        """For a linear regression among the model's variables, under the same design."""
        return replace(self, family=LINEAR, firth=False, profile=False)

    @property
    def options(self) -> dict[str, Any]:
        """The keywords that give this spec again, beside a formula that holds any offset."""
        chosen = {
            each.name: list(value) if isinstance(value, tuple) else value
            for each in fields(self)
            if (value := getattr(self, each.name)) != each.default and each.name != "offset"
        }
        return chosen | {"family": self.family.name} if self.family else chosen

    def updated(self, options: ModelOptions) -> "Spec":
        given: dict[str, Any] = {key: each for key, each in options.items() if each is not None}
        if name := given.pop("family", None):
            given["family"] = family_named(name)
        if errors := given.get("errors"):
            given["errors"] = {each.lower(): each for each in ERRORS}.get(errors.lower(), errors)
        if not isinstance(cluster := given.pop("cluster", ()), str):
            cluster = _one_or_several(map(str, cluster))
        if cluster is not None:
            given["cluster"] = cluster
        if given.get("errors", HAC) != HAC or "cluster" in given:
            given.setdefault("lags", None)
        if given.get("errors") in (ORDINARY, HAC):
            given.setdefault("cluster", None)
        elif "cluster" in given or "strata" in given:
            given.setdefault("errors", None)
        if kind := given.get("weight_type"):
            given["weight_type"] = kind.lower()
        elif "strata" in given and self.weight_type == PRECISION:
            given["weight_type"] = SAMPLING
        return replace(self, **given)

    def bound(self, source: Source) -> "Spec":
        """With its columns spelt as the data spell them."""
        weights = source.find(self.weights) if self.weights else None
        cluster = _one_or_several(
            way_of(map(source.find, [way] if source.match(way) else columns_in(way)))
            for way in self.ways
        )
        time = None if self.time is None else source.find(self.time)
        strata = None if self.strata is None else source.find(self.strata)
        return replace(self, weights=weights, cluster=cluster, strata=strata, time=time)

    @property
    def roles(self) -> dict[str, str]:
        """The columns that a row must have besides the formula's, each with what it holds."""
        named = [(self.time, "the times"), (self.strata, "the strata")]
        named += [(name, "the clusters") for way in self.ways for name in columns_in(way)]
        return {name: role for name, role in named if name is not None}

    @property
    def auxiliary(self) -> tuple[str, ...]:
        """Those columns, any counts of rows, and the column that marks the subset."""
        counts = [self.weights] if self.weights and self.weight_type == FREQUENCY else []
        return (*self.roles, *counts, *([] if self.subset is None else [OUTSIDE_SUBSET]))

    def formula(self, text: str | None, source: Source) -> Formula:
        if self.offset is not None:
            if text is None:
                raise InputError("To use an offset, pass the data and a formula.")
            text = extended(text, f" + offset({quoted(self.offset)})")
        written = read_formula(text, source, self.weights, self.roles)
        return replace(written, auxiliary=self.auxiliary)

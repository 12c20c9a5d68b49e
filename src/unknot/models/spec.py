"""A model's options, once they are settled, and what follows from them."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from enum import Enum, auto
from typing import Any

from unknot.data.names import quoted
from unknot.data.source import Source
from unknot.design.screening import OUTSIDE_SUBSET
from unknot.errors import InputError
from unknot.formula.absorbed import extended
from unknot.formula.terms import Formula, read_formula
from unknot.formula.trials import trials_in
from unknot.models.families import family_named
from unknot.models.families.family import Family
from unknot.models.families.linear import LINEAR
from unknot.models.option_checks import check_options
from unknot.models.options import (
    ERRORS,
    FREQUENCY,
    HAC,
    ORDINARY,
    PRECISION,
    SAMPLING,
    ModelOptions,
)
from unknot.models.ways import bound_way, columns_in, one_or_several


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
        check_options(self)

    @property
    def ways(self) -> tuple[str, ...]:
        """Of clustering."""
        return (self.cluster,) if isinstance(self.cluster, str) else self.cluster or ()

    @property
    def clustered_by(self) -> str:
        return " and ".join(self.ways)

    @property
    def is_survey(self) -> bool:
        return self.weight_type == SAMPLING or self.strata is not None

    @property
    def uncertainty(self) -> Uncertainty:
        """Sampling weights may have a sandwich's errors on request, as is usual with IPW."""
        if self.is_survey and not (self.errors or self.ways[1:]):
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
        """Under some new options, less any old ones that these replace."""
        given: dict[str, Any] = {key: each for key, each in options.items() if each is not None}
        if name := given.pop("family", None):
            given["family"] = family_named(name)
        if errors := given.get("errors"):
            given["errors"] = {each.lower(): each for each in ERRORS}.get(errors.lower(), errors)
        if (cluster := given.get("cluster")) is not None:
            is_list = isinstance(cluster, Iterable) and not isinstance(cluster, str)
            given["cluster"] = one_or_several(map(str, cluster if is_list else [cluster]))
        clustered = given.get("cluster") is not None
        if given.get("errors", HAC) != HAC or clustered:
            given.setdefault("lags", None)
        if given.get("errors") in (ORDINARY, HAC):
            given.setdefault("cluster", None)
        elif (clustered and not self.ways) or "strata" in given:
            given.setdefault("errors", None)
        if kind := given.get("weight_type"):
            given["weight_type"] = kind.lower()
        elif "strata" in given and self.weight_type == PRECISION:
            given["weight_type"] = SAMPLING
        return replace(self, **given)

    def bound(self, source: Source) -> "Spec":
        """With its columns spelt as the data spell them."""
        weights = None if self.weights is None else source.find(self.weights)
        if weights and source.has_rows and source.variable(weights).temporal == "date":
            raise InputError(f"Weights must be numbers, but '{weights}' holds dates.")
        cluster = one_or_several(bound_way(way, source) for way in self.ways)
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
            computed = "(" in self.offset and not source.match(self.offset)
            text = extended(text, f" + offset({self.offset if computed else quoted(self.offset)})")
        written = read_formula(text, source, self.weights, self.roles)
        if self.family and trials_in(written.outcome) and not self.family.two_valued:
            raise InputError(
                f"A {self.family.title} model cannot have the outcome {written.outcome}. Events "
                "out of so many trials get a logistic model, and need no family."
            )
        return replace(written, auxiliary=self.auxiliary)

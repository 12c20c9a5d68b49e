"""The user's choices as plain values, and the calls of public functions that they stand for."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Self

import unknot
from unknot.design.outcome import OutcomeKind
from unknot.formula.grammar import parse
from unknot.keywords import Keyword, keywords
from unknot.models.families import FAMILIES
from unknot.models.options import PRECISION, ModelOptions

Keywords = Mapping[str, Any]
"""Keywords of a public function. Each value is what JSON can hold, and none is empty."""

QUESTION = ("goal", "exposure", "keep", "baseline", "thresholds")
MODEL_KEYWORDS = frozenset([*QUESTION, *ModelOptions.__annotations__])
OF_THE_DATA = ("describe", "correlations", "clusters")
"""The analyses that need no model."""


@dataclass(frozen=True)
class ModelChoices:
    formula: str = ""
    question: Keywords = field(default_factory=dict)
    """Those of `QUESTION` that were answered."""
    options: Keywords = field(default_factory=dict)
    """Those of `ModelOptions` that were chosen."""

    def with_keywords(self, given: Keywords) -> Self:
        asked = {key: value for key, value in given.items() if key in QUESTION}
        others = {key: value for key, value in given.items() if key not in QUESTION}
        return replace(
            self, question=updated(self.question, asked), options=updated(self.options, others)
        )


@dataclass(frozen=True)
class AnalysisCall:
    """`unknot.function(data, formula, **keywords)`."""

    function: str
    formula: str | list[str] | None
    """A list is for `compare`."""
    keywords: Keywords

    def run(self, data: Any) -> Any:
        return getattr(unknot, self.function)(data, self.formula, **self.keywords)


@dataclass(frozen=True)
class Analysis:
    reading: Keywords = field(default_factory=dict)
    """Keywords of `read`, among them the changes to single columns."""
    model: ModelChoices = ModelChoices()
    kept: tuple[ModelChoices, ...] = ()
    settings: Mapping[str, Keywords] = field(default_factory=dict)
    """The further analyses that were opened, by function, with their own keywords."""
    every_column: bool = False
    """Whether analyses of the data alone take every column, and not just the model's."""

    def call(self, function: str) -> AnalysisCall:
        """An analysis of the current model, asked as much of the question as it takes."""
        model = self.model
        taken = offered(function)
        given = {**model.question, **model.options}
        exposure = list(model.question.get("exposure", ()))
        if exposure and "exposure" not in taken:
            given["keep"] = list(dict.fromkeys([*exposure, *given.get("keep", ())]))
        formula = model.formula or None
        if function in OF_THE_DATA and (self.every_column or not formula):
            formula, given = None, _of_the_rows(model.options)
        return _call(function, formula, {**given, **self.settings.get(function, {})})

    @property
    def comparable(self) -> list[ModelChoices]:
        """The kept models that share their outcome and options with the last one."""
        return [each for each in self.kept if _basis(each) == _basis(self.kept[-1])]

    def comparison(self) -> AnalysisCall:
        models = self.comparable
        given = {**models[-1].options, **self.settings.get("compare", {})}
        return _call("compare", [each.formula for each in models], given)

    def calls(self) -> list[AnalysisCall]:
        """Everything that the user has looked at, the diagnosis first."""
        first = ["check"] if self.model.formula else []
        functions = dict.fromkeys([*first, *self.settings])
        own = [self.call(each) for each in functions if each != "compare"]
        kept = [Analysis(model=each).call("check") for each in self.kept if each != self.model]
        return [*own, *kept, *([self.comparison()] if self.comparable[1:] else [])]

    def with_settings(self, function: str, given: Keywords) -> Self:
        own = updated(self.settings.get(function, {}), given)
        return replace(self, settings={**self.settings, function: own})


def is_survival(family: str | None) -> bool:
    return family in FAMILIES and FAMILIES[family].outcome is OutcomeKind.SURVIVAL


def updated(old: Keywords, new: Keywords) -> Keywords:
    """An empty value takes its keyword away."""
    merged = {**old, **new}
    return {
        key: value
        for key, value in merged.items()
        if value is not False and value not in (None, "", [], {})
    }


def _call(function: str, formula: str | list[str] | None, given: Keywords) -> AnalysisCall:
    taken = offered(function)
    return AnalysisCall(
        function, formula, {key: given[key] for key in sorted(given) if key in taken}
    )


def _of_the_rows(options: Keywords) -> dict[str, Any]:
    """Those that say which rows count, and how much. Precision weights belong to a model."""
    wanted = ["subset"]
    if options.get("weight_type", PRECISION) != PRECISION or "strata" in options:
        wanted += ["weights", "weight_type", "strata", "cluster"]
    return {key: value for key, value in options.items() if key in wanted}


def _basis(model: ModelChoices) -> tuple[object, Keywords]:
    return parse(model.formula)[0], model.options


@cache
def offered(function: str) -> Mapping[str, Keyword]:
    """Its keywords, less any that takes data: a path there would read a file that nobody chose."""
    found = keywords(getattr(unknot, function))
    return {each.name: each for each in found if Any not in each.kinds}

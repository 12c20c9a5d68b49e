"""The user's choices as plain values, and the calls of public functions that they stand for."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Self

import unknot
from unknot.keywords import keywords

Keywords = Mapping[str, Any]
"""Keywords of a public function. Each value is what JSON can hold, and none is empty."""

QUESTION = ("goal", "exposure", "keep", "baseline", "thresholds")
_OF_THE_DATA = ("describe", "correlations", "clusters")
"""These take the model's variables, or with no model all of them."""


@dataclass(frozen=True)
class Model:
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
class Call:
    """`unknot.function(data, formula, **keywords)`."""

    function: str
    formula: str | None
    keywords: Keywords

    def run(self, data: Any) -> Any:
        return getattr(unknot, self.function)(data, self.formula, **self.keywords)


@dataclass(frozen=True)
class Comparison:
    """`unknot.compare({name: fit, ...}, **keywords)`. Each model has options of its own."""

    fits: Mapping[str, Call]
    keywords: Keywords

    def run(self, data: Any) -> Any:
        fitted = {name: fit.run(data) for name, fit in self.fits.items()}
        return unknot.compare(fitted, **self.keywords)


@dataclass(frozen=True)
class Analysis:
    reading: Keywords = field(default_factory=dict)
    """Keywords of `read`, among them the changes to single columns."""
    model: Model = Model()
    kept: Mapping[str, Model] = field(default_factory=dict)
    settings: Mapping[str, Keywords] = field(default_factory=dict)
    """The further analyses that were opened, by function, with their own keywords."""

    def call(self, function: str) -> Call:
        """An analysis of the current model, asked as much of the question as it takes."""
        model, taken = self.model, _keywords_of(function)
        given = {**model.question, **model.options}
        exposure = list(model.question.get("exposure", ()))
        if exposure and "exposure" not in taken:
            given["keep"] = list(dict.fromkeys([*exposure, *given.get("keep", ())]))
        if function in _OF_THE_DATA and not model.formula:
            given = {key: value for key, value in given.items() if key == "subset"}
        given = {key: value for key, value in given.items() if key in taken}
        return Call(function, model.formula or None, {**given, **self.settings.get(function, {})})

    def comparison(self) -> Comparison:
        fits = {name: Call("fit", each.formula, each.options) for name, each in self.kept.items()}
        return Comparison(fits, self.settings.get("compare", {}))

    def calls(self) -> list[Call | Comparison]:
        """Everything that the user has looked at, the diagnosis first."""
        first = ["check"] if self.model.formula else []
        functions = dict.fromkeys([*first, *self.settings])
        single = [self.call(each) for each in functions if each != "compare"]
        return [*single, self.comparison()] if len(self.kept) > 1 else [*single]

    def with_settings(self, function: str, given: Keywords) -> Self:
        own = updated(self.settings.get(function, {}), given)
        return replace(self, settings={**self.settings, function: own})


def updated(old: Keywords, new: Keywords) -> Keywords:
    """An empty value takes its keyword away."""
    merged = {**old, **new}
    return {
        key: value
        for key, value in merged.items()
        if value is not False and value not in (None, "", [], {})
    }


@cache
def _keywords_of(function: str) -> frozenset[str]:
    return frozenset(each.name for each in keywords(getattr(unknot, function)))

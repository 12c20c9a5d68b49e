"""The exposure's effect on the outcome's own scale: adjusted risks or means, compared."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from unknot.analyses.effects.averages import Averages
from unknot.analyses.report.estimates import Entry
from unknot.analyses.report.naming import outcome_name
from unknot.analyses.report.table_two import NOT_ESTIMABLE, TableTwo
from unknot.contrasts.standardization import are_probabilities, averages_by_weight, why_no_means
from unknot.formula.syntax import names_in
from unknot.output.cells import REFERENCE, Figures, with_interval
from unknot.output.tables import Column, Columns, Table
from unknot.output.words import exact_percent

_MOST_LEVELS = 8


@dataclass(frozen=True, eq=False)
class Standardized:
    two: TableTwo
    exposure: Entry
    means: Columns
    comparisons: Columns
    levels: list[str]

    @property
    def noun(self) -> str:
        return "risk" if are_probabilities(self.two.effects.model) else "mean"

    def table(self, caveats: Sequence[str]) -> Table:
        effects, noun = self.two.effects, self.noun
        interval = f"({exact_percent(effects.model.spec.level)} CI)"
        data = {
            "label": self.levels,
            "mean": self._cells(self.means, range(len(self.levels)), False),
            "difference": [REFERENCE, *self._compared("difference")],
        }
        mean, gap = ("Risk, %", "Risk difference, %") if noun == "risk" else ("Mean", "Difference")
        columns = [
            Column("label", self.exposure.label),
            Column("mean", f"{mean} {interval}"),
            Column("difference", f"{gap} {interval}"),
        ]
        if effects.model.family.scale.quantity == "odds":  # Any other ratio is Table 2's.
            data["ratio"] = [REFERENCE, *self._compared("ratio")]
            columns.append(Column("ratio", f"Risk ratio {interval}"))
        outcome = outcome_name(effects.model, effects.named, unit=True)
        caption = f"Adjusted {noun} of {outcome}, by {self.exposure.name}"
        notes = [" ".join(self._notes()), *caveats]
        return Table(data, columns, caption=caption, notes=notes, number=self.two.number + 1)

    def _compared(self, measure: str) -> list[Figures]:
        rows = [at for at, each in enumerate(self.comparisons["measure"]) if each == measure]
        return self._cells(self.comparisons, rows, measure == "ratio")

    def _cells(self, table: Columns, rows: Sequence[int], ratio: bool) -> list[Figures]:
        factor = 100 if self.noun == "risk" and not ratio else 1
        figures = factor * np.array([table[key] for key in ("estimate", "ci_low", "ci_high")]).T
        widths = self.means["ci_high"] - self.means["ci_low"]
        width = min(factor * np.fmin.reduce(widths, initial=np.inf), 9 if factor > 1 else np.inf)
        return [
            with_interval(estimate, low, high, ratio, width)
            if np.isfinite(estimate)
            else NOT_ESTIMABLE
            for estimate, low, high in figures[list(rows)].tolist()
        ]

    def _notes(self) -> Iterator[str]:
        model = self.two.effects.model
        average = "weighted average" if averages_by_weight(model) else "average"
        yield (
            f"Each {self.noun} is the model's {average} prediction with everyone at that level, "
            "and the other predictors as observed (standardization)."
        )
        if model.design.formula.offsets:
            yield "Each observation keeps its own offset."
        if self.noun == "risk" and not model.survey:
            yield "This assumes that the sample was not selected on the outcome."


def standardized_effects(two: TableTwo) -> Standardized | None:
    """Of one exposure that has levels, unless Table 2 already says the same."""
    effects, model = two.effects, two.effects.model
    if len(two.asked) != 1 or why_no_means(model) or not model.converged:
        return None
    (entry,), outcome = two.asked, model.design.outcome
    names = names_in(entry.node) if entry.node is not None and entry.reference else ()
    is_new = model.family.scale.is_ratio or entry.moderated
    has_others = len(model.design.spans) > 1
    if not (len(names) == 1 and is_new and has_others and outcome) or outcome.categories:
        return None
    of = effects.predictor(names[0])
    if of.continuous or not 1 < len(of.defaults) <= _MOST_LEVELS:
        return None
    found = Averages(effects.grid, of, of.defaults)
    return Standardized(two, entry, found.means, found.comparisons, [*map(of.label, of.defaults)])

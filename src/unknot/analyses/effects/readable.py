"""Which contrasts, adjusted means and average effects answer a question, and how they are shown."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from unknot.analyses.effects.averages import (
    MOST_SETTINGS,
    Averages,
    Values,
    average_section,
    means_section,
    table_name,
    usual_values,
)
from unknot.analyses.effects.curve import contrast_section, curve_chart
from unknot.analyses.effects.pictures import means_chart
from unknot.analyses.effects.tables import effect_table
from unknot.analyses.effects.text import usual_pair_note
from unknot.contrasts.slopes import Question
from unknot.contrasts.standardization import why_no_means
from unknot.findings.case import Case
from unknot.output.blocks import Blocks, Chart, Section, quiet
from unknot.output.tables import Columns


@dataclass(frozen=True, eq=False)
class Readable:
    case: Case
    question: Question
    between: Sequence[float] = ()
    """Any values of a number that the user chose to compare, the reference first."""
    at_points: bool = False
    """Whether averages are also wanted at the question's values of other variables."""

    @cached_property
    def contrast(self) -> Question | None:
        """A curve has one even if no values were chosen."""
        question = self.question
        if not (self.between or question.curved):
            return None
        return question.between(self.between or question.of.usual_pair)

    @cached_property
    def _values(self) -> Values:
        question = self.question
        if question.of.levels:
            return question.compared
        if self._at_quartiles:
            return question.of.usual_pair
        return self.between or usual_values(question.of, question.effects[0].unit)

    @property
    def _needs_averaging(self) -> bool:
        """A linear model's effects are differences already, so only an interaction is averaged."""
        interacts = set(self.question.moderators) - {self.question.of.name}
        return bool(interacts) or not self.case.model.family.normal

    @property
    def _at_quartiles(self) -> bool:
        return self.question.of.continuous and not (self.between or self._needs_averaging)

    @cached_property
    def why_no_averages(self) -> str:
        if len(self._values) < 2:
            return f"{self.question.of.title} has one value in the rows used"
        if len(self._values) > MOST_SETTINGS:
            return f"more than {MOST_SETTINGS} values are compared (choose some with at or between)"
        return why_no_means(self.case.model)

    @cached_property
    def _all_averages(self) -> list[Averages]:
        """Over the rows as they are, and then at any points."""
        if self.why_no_averages:
            return []
        question = self.question
        overall = Averages(question.grid, question.of, self._values)
        points = question.without_own_values().points()
        return (
            [overall, replace(overall, points=points)]
            if self.at_points and points[0]
            else [overall]
        )

    @cached_property
    def averages(self) -> list[Averages]:
        return [a for a in self._all_averages if len(a.points) * len(a.values) <= MOST_SETTINGS]

    def _is_compared(self, averages: Averages) -> bool:
        """At points, a linear model's averages would repeat its effects."""
        return self._needs_averaging and not (averages.points[0] and self.case.model.family.normal)

    @cached_property
    def tables(self) -> Mapping[str, Columns]:
        tables = {"contrast": effect_table(self.case.model, self.contrast)} if self.contrast else {}
        for each in self.averages:
            if self._is_compared(each):
                tables[table_name("average", each)] = each.comparisons
            tables[table_name("means", each)] = each.means
        return tables

    @cached_property
    def sentence(self) -> str:
        """Like every sentence, it allows for overdispersion."""
        if "average" not in self.tables:
            return ""
        overall = self.averages[0]
        if self.case.overdispersed:
            overall = replace(overall, grid=replace(overall.grid, model=self.case.judged))
        return overall.sentence

    def contrast_section(self) -> Section | None:
        if not self.contrast:
            return None
        table = self.tables["contrast"]
        return contrast_section(self.case.model, self.contrast, table, bool(self.between))

    def average_sections(self) -> Blocks:
        if reason := self.why_no_averages:
            said = f"There are no adjusted means or average effects, as {reason}."
            return [Section("average", "", quiet(said))]
        sections = []
        for each in self.averages:
            overall = not each.points[0]
            notes = [usual_pair_note(each.of)] if overall and self._at_quartiles else []
            sections.append(means_section(each, overall, notes))
            if self._is_compared(each) and np.isfinite(each.comparisons["estimate"]).any():
                sentence, notes = (self.sentence, [*self._cautions()]) if overall else ("", [])
                sections.append(average_section(each, sentence, notes))
        if len(self.averages) < len(self._all_averages):
            said = (
                f"Means are not given at the values of other variables, as that makes more than "
                f"{MOST_SETTINGS}. Choose fewer with at."
            )
            sections.append(Section("means_by", "", quiet(said)))
        return sections

    def _cautions(self) -> Iterator[str]:
        if self.question.curved and not self.between:
            yield (
                "Along a curve, a rise in some rows can cancel a fall in others. To average at "
                "chosen values, use between."
            )
        if self.case.overdispersed:
            yield (
                "These intervals ignore overdispersion, so are too narrow. Those in the sentence "
                f"are from the {self.case.judged.family.title} model, which allows for it."
            )

    def charts(self) -> dict[str, Chart]:
        if self.contrast and self.question.curved:
            return curve_chart(self.case, self.contrast)
        if self.averages and not (self.question.of.continuous or self.case.model.family.normal):
            return means_chart(self.case, self.averages[-1])
        return {}

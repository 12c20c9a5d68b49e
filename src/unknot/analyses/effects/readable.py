"""Which contrasts, adjusted means and average effects answer a question, and how they are shown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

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
from unknot.analyses.effects.tables import effect_table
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
        of = self.question.of
        if of.levels:
            return self.question.compared
        if self.between or not of.continuous:
            return self.between or of.defaults
        return of.usual_pair if self.case.model.family.normal else usual_values(of)

    @cached_property
    def why_no_averages(self) -> str:
        if len(self._values) > MOST_SETTINGS:
            return f"more than {MOST_SETTINGS} values are compared (choose some with at or between)"
        return why_no_means(self.case.model)

    @cached_property
    def _all_averages(self) -> list[Averages]:
        """Over the rows as they are, and then at any points."""
        if self.why_no_averages:
            return []
        question = self.question
        overall = Averages(question.effects[0].grid, question.of, self._values)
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
        """A linear model's effects are differences already, so only an interaction is averaged."""
        interacts = set(self.question.moderators) - {self.question.of.name}
        return not self.case.model.family.normal or (bool(interacts) and not averages.points[0])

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
            sections.append(means_section(each, explained=overall))
            if self._is_compared(each):
                said = (self.sentence, self._cautions()) if overall else ("", [])
                sections.append(average_section(each, *said))
        if len(self.averages) < len(self._all_averages):
            said = (
                f"Means are not given at the values of other variables, as that makes more than "
                f"{MOST_SETTINGS}. Choose fewer with at."
            )
            sections.append(Section("means_by", "", quiet(said)))
        return sections

    def _cautions(self) -> list[str]:
        if not self.case.overdispersed:
            return []
        return [
            "These intervals ignore overdispersion, so are too narrow. Those in the sentence are "
            f"from the {self.case.judged.family.title} model, which allows for it."
        ]

    def charts(self) -> dict[str, Chart]:
        return (
            curve_chart(self.case, self.contrast) if self.contrast and self.question.curved else {}
        )

"""How effects change across an interaction: the regions and pictures that go with Table 2."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from unknot.analyses.effects.pictures import effect_charts
from unknot.analyses.effects.tables import effect_table, joint_table, region_table
from unknot.analyses.effects.text import region_section
from unknot.analyses.shared.labels import Labelling
from unknot.contrasts.slopes import Question, question_about
from unknot.data.streaming.streams import room
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.models.model import Need
from unknot.output.blocks import Blocks, Chart
from unknot.output.tables import Columns

_MOST_VARIABLES = 4


@dataclass(frozen=True, eq=False)
class Interaction:
    """As it bears on the effect of one variable."""

    case: Case
    question: Question
    tables: dict[str, Columns]
    regions: Columns | None

    def charts(self) -> dict[str, Chart]:
        return effect_charts(self.case, self.question)

    def blocks(self) -> Blocks:
        regions = region_section(self.case, self.question, self.regions) if self.regions else None
        return [regions, *self.charts().values()]


def interactions(case: Case, exposures: Sequence[str], named: Labelling) -> list[Interaction]:
    """For a variable of each interaction, the exposures first."""
    model, design = case.model, case.design
    if not model.has(Need.ESTIMATES, Need.FORMULA, Need.VALUES):
        return []
    products = (at for at, term in enumerate(design.formula.terms) if len(term.parts) > 1)
    joined = [design.term_variables[at] for at in products]
    if room(model.source, 2 * sum(map(len, joined))) < 1:
        return []
    asked = [name for name in exposures if any(name in names for names in joined)]
    for names in joined:
        if not set(names) & set(asked):
            asked.append(names[0])
    found = []
    for name in asked[:_MOST_VARIABLES]:
        with suppress(InputError):  # Table 2 has what can be said of it.
            found.append(_about(case, name, named))
    return found


def _about(case: Case, name: str, named: Labelling) -> Interaction:
    """The tables are those of `effects`, for a single unit and under the data's names."""
    model = case.model
    question = question_about(model, name, [], {})
    tables = {"effects": effect_table(model, question)}
    if not model.has(Need.ONE_EQUATION):
        tables["joint"] = joint_table(model, question)
    if named.labels or name in named.per:
        question = question_about(model, name, [], {}, named.labels, named.per.get(name, 1))
    return Interaction(case, question, tables, region_table(case.judged, question))

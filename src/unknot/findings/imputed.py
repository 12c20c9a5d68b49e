"""Rules that look at rows must see observed values, so a pooled model gives them other fits."""

from dataclasses import replace
from typing import NamedTuple

from unknot.findings.case import Case
from unknot.findings.rule import Rule
from unknot.imputation.complete_cases import complete_cases
from unknot.models.families.family import Check
from unknot.models.model import Need
from unknot.output.finding import Finding


class StandIn(NamedTuple):
    case: Case
    where: str = ""

    def labelled(self, finding: Finding) -> Finding:
        if not self.where:
            return finding
        return replace(finding, headline=f"In {self.where}: {finding.headline}")

    def subject(self, rule: Rule) -> str:
        return f"{rule.subject} (in {self.where})" if self.where else rule.subject


def stand_in(case: Case, rule: Rule) -> StandIn:
    """The case that a rule is to examine."""
    model = case.model
    separated = Check.SEPARATION in rule.needs and model.separation
    if not (model.completed and (Need.ROWS in rule.needs or separated)):
        return StandIn(case)
    observed = complete_cases(model)
    if observed and observed.df_residual > 0 and (observed.separation or not separated):
        return StandIn(replace(case, model=observed), "the complete cases")
    if separated:
        fit = next(each for each in model.completed if each.separation)
        return StandIn(replace(case, model=fit), "one imputation")
    return StandIn(case)

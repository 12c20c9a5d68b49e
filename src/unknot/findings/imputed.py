"""Rules that look at rows must see observed values, so a pooled model gives them other fits."""

from dataclasses import replace
from typing import NamedTuple

from unknot.findings.case import Case
from unknot.findings.rule import Rule
from unknot.imputation.complete_cases import complete_cases
from unknot.models.families.family import Check
from unknot.models.model import Need
from unknot.output.finding import Finding

_POOLED = ("fit", "check", "compare", "effects", "vif")
"""The next steps that are to impute as the model did."""


class StandIn(NamedTuple):
    case: Case
    where: str = ""
    imputations: int = 0

    def labelled(self, finding: Finding) -> Finding:
        if not self.where:
            return finding
        action = finding.action
        if action and action.analysis in _POOLED and not action.options.get("firth"):
            action = replace(action, options={**action.options, "impute": self.imputations})
        return replace(finding, headline=f"In {self.where}: {finding.headline}", action=action)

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
        return StandIn(replace(case, model=observed), "the complete cases", len(model.completed))
    if separated:
        fit = next(each for each in model.completed if each.separation)
        return StandIn(replace(case, model=fit), "one imputation", len(model.completed))
    return StandIn(case)

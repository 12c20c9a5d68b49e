"""Rules that look at rows must see observed values, so a pooled model gives them other fits."""

from dataclasses import replace
from typing import NamedTuple

from unknot.diagnostics.separation import responsible, sufficient
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.catalogue import ASSUMPTION, MONOTONE, PERFECT_FIT, SEPARATION
from unknot.findings.evidence import Earlier, Evidence
from unknot.findings.rule import Rule
from unknot.findings.shifts import afresh
from unknot.formula.update import with_terms
from unknot.imputation.complete_cases import complete_cases
from unknot.models.building import fit_formula
from unknot.models.model import Model, Need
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
        elif action and action.options.get("firth"):
            alone = "Firth's method cannot be pooled, so the command uses only the complete cases."
            finding = replace(finding, suggestion=f"{finding.suggestion} {alone}".lstrip())
        return replace(finding, headline=f"In {self.where}: {finding.headline}", action=action)

    def pooled(self, found: Evidence) -> Evidence:
        """Later rules and the answer are to have the advised errors and the imputations too."""
        if not (self.imputations and found.robust):
            return found
        spec = replace(found.robust.spec, impute=self.imputations)
        return replace(found, robust=afresh(found.robust, spec))

    def subject(self, rule: Rule) -> str:
        subject = subject_of(rule, self.case.model)
        return f"{subject} (in {self.where})" if self.where else subject


def subject_of(rule: Rule, model: Model) -> str:
    """With no expected values there are no plain residuals, and only added terms are tested."""
    return "a missed curve" if rule is ASSUMPTION and not model.has(Need.MEAN) else rule.subject


def stand_in(case: Case, rule: Rule, earlier: Earlier) -> StandIn:
    """The case that a rule is to examine."""
    model = case.model
    about_fit = rule in (SEPARATION, MONOTONE, PERFECT_FIT)
    if not (model.completed and (about_fit or Need.ROWS in rule.needs)):
        return StandIn(case)
    observed, where = _in_own_columns(model), "the complete cases"
    for sound in filter(None, (each.refit for each in earlier)):  # One fault, one finding.
        if not (about_fit or sound.completed) and sound.design.names == model.design.names:
            observed, where = sound, "the other complete cases"
    if observed and observed.df_residual > 0 and (not about_fit or _is_exact(observed, model)):
        return StandIn(replace(case, model=observed), where, len(model.completed))
    if rule in (SEPARATION, MONOTONE) and model.separation:
        fit = next(each for each in model.completed if each.separation)
        return StandIn(replace(case, model=fit), "one imputation", len(model.completed))
    return StandIn(case)


def _in_own_columns(model: Model) -> Model | None:
    """The complete cases without the levels that they lack, as any refit of them will be."""

    def fit() -> Model | None:
        if not (kept := complete_cases(model)) or kept.rank == model.rank:
            return kept
        try:
            return fit_formula(kept.spec, kept.design.formula, kept.source)
        except InputError:
            return kept

    return model.remember("complete cases in their own columns", fit)


def _is_exact(observed: Model, pooled: Model) -> bool:
    """Whether the observed values are fitted exactly, or separated, which imputed ones may blur.

    The complete cases may be separated only because they are few. So it must hold in all the rows
    that have the terms responsible.
    """
    if not observed.separation:
        return observed.fits_perfectly()
    if pooled.separation:
        return True
    design = observed.design
    terms = list(range(len(design.spans)))
    if observed.parameters:
        terms = sufficient(observed, terms)
    else:
        terms = responsible(observed, observed.separation, terms)
    lower = [each for term in terms for each in design.hierarchy.lower.get(term, ())]
    formula = with_terms(design.formula, sorted({*terms, *lower}))
    return bool(fit_formula(observed.spec, formula, observed.source).separation)

"""The rules in rank order, and which of them a model allows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial
from typing import Any

from unknot.data.variables import Array
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence
from unknot.findings.rules import (
    assumption,
    coding,
    constant,
    coupling,
    dependency,
    identity,
    influential_rows,
    missing_rows,
    overdispersion,
    perfect_fit,
    separation,
    sign_reversal,
    too_few_rows,
)
from unknot.findings.rules.overlap import rule as overlap
from unknot.findings.wording.assumption import word_assumption
from unknot.findings.wording.coding import word_coding
from unknot.findings.wording.constant import word_constant
from unknot.findings.wording.coupling import word_coupling
from unknot.findings.wording.dependency import word_dependency
from unknot.findings.wording.identity import word_identity
from unknot.findings.wording.influential_rows import word_influential_rows
from unknot.findings.wording.missing_rows import word_missing_rows
from unknot.findings.wording.overdispersion import word_overdispersion
from unknot.findings.wording.overlap import word_overlap
from unknot.findings.wording.perfect_fit import word_perfect_fit
from unknot.findings.wording.separation import word_separation
from unknot.findings.wording.sign_reversal import word_sign_reversal
from unknot.findings.wording.too_few_rows import word_saturated, word_too_few_rows
from unknot.inference.kinds import infer
from unknot.models.families.family import Check
from unknot.models.model import Need
from unknot.models.samples import MOST_VARIABLES, numeric_predictors
from unknot.output.finding import SEVERITIES, Finding
from unknot.output.words import listed

CODES = (
    "too_few_rows",
    "constant",
    "broken_identity",
    "dependency",
    "separation",
    "coupling",
    "overlap",
    "sign_reversal",
    "influential_rows",
    "assumption",
    "missing_rows",
    "coding",
)
_FEWEST_RESIDUAL_DF = 8


class Condition(Enum):
    """What a rule may need of the data or of the fit."""

    SPARE_ROWS = auto()
    INTERCEPT = auto()
    FINITE_ESTIMATES = auto()
    RESIDUALS = auto()
    FEW_PREDICTORS = auto()
    BASELINE_OR_FEW_PREDICTORS = auto()


@dataclass(frozen=True)
class Rule:
    subject: str
    """What it checks, for the lists of what was fine and of what was not checked."""
    find: Callable[[Case, Earlier], Sequence[Evidence]]
    word: Callable[[Case, Any], Finding]
    """Puts one piece of that evidence into words."""
    needs: tuple[Need | Check | Condition, ...] = ()
    covered_by: tuple[type[Evidence], ...] = ()
    """Earlier evidence that can hold its symptoms, making its silence no all-clear."""
    own_model: bool = False
    """Whether it is about the model as it was asked for, and not `Case.judged`."""


_SPARE_ROWS = Condition.SPARE_ROWS

SATURATED = Rule("", too_few_rows.find_saturated, word_saturated)
TOO_FEW_ROWS = Rule(
    "the number of rows", too_few_rows.find, word_too_few_rows, covered_by=(too_few_rows.Saturated,)
)
CONSTANT = Rule("constant predictors", constant.find, word_constant)
DEPENDENCY = Rule("exact dependencies", dependency.find, word_dependency, (_SPARE_ROWS,))
IDENTITY = Rule(
    "formulas among the predictors",
    identity.find,
    word_identity,
    (Need.ROWS, _SPARE_ROWS, Condition.FEW_PREDICTORS),
    covered_by=(dependency.Dependency,),
)
SEPARATION = Rule(
    "separation", separation.find, word_separation, (Check.SEPARATION, _SPARE_ROWS), own_model=True
)
COUPLING = Rule(
    "coupling with the outcome",
    coupling.find,
    word_coupling,
    (Need.OUTCOME, Need.ROWS, _SPARE_ROWS, Condition.BASELINE_OR_FEW_PREDICTORS),
)
PERFECT_FIT = Rule("", perfect_fit.find, word_perfect_fit, (Need.OUTCOME, _SPARE_ROWS))
OVERLAP = Rule("overlap", overlap.find, word_overlap, (_SPARE_ROWS,), covered_by=overlap.FORMULAS)
SIGN_REVERSAL = Rule(
    "signs that turn",
    sign_reversal.find,
    word_sign_reversal,
    (Need.OUTCOME, _SPARE_ROWS, Condition.FINITE_ESTIMATES, Condition.INTERCEPT),
)
INFLUENTIAL_ROWS = Rule(
    "influential rows",
    influential_rows.find,
    word_influential_rows,
    (Need.ROWS, _SPARE_ROWS),
    covered_by=(identity.BrokenIdentity,),
)
OVERDISPERSION = Rule(
    "", overdispersion.find, word_overdispersion, (Check.OVERDISPERSION,), own_model=True
)
ASSUMPTION = Rule(
    "the pattern of the residuals",
    assumption.find,
    word_assumption,
    (Need.OUTCOME, Need.ROWS, _SPARE_ROWS, Condition.RESIDUALS),
    covered_by=(overdispersion.Overdispersion,),
)
MISSING_ROWS = Rule("missing values", missing_rows.find, word_missing_rows, (Need.ROWS,))
CODING = Rule("", coding.find, word_coding, (_SPARE_ROWS,))

RULES = (
    SATURATED,
    TOO_FEW_ROWS,
    CONSTANT,
    DEPENDENCY,
    IDENTITY,
    SEPARATION,
    COUPLING,
    PERFECT_FIT,
    OVERLAP,
    SIGN_REVERSAL,
    INFLUENTIAL_ROWS,
    OVERDISPERSION,
    ASSUMPTION,
    MISSING_ROWS,
    CODING,
)
OBSTACLES = (SATURATED, CONSTANT, DEPENDENCY, SEPARATION, PERFECT_FIT, OVERDISPERSION)


@dataclass(frozen=True)
class Diagnosis:
    findings: list[Finding]
    fine: list[str]
    not_checked: list[str]


def diagnose(case: Case) -> Diagnosis:
    """Every rule, with the most serious finding first."""
    diagnosis = _apply(case, RULES)
    diagnosis.findings.sort(key=lambda f: (SEVERITIES.index(f.severity), CODES.index(f.code)))
    if case.model.spec.robust and case.model.checks(Check.EQUAL_VARIANCE):
        diagnosis.not_checked.append("equal variance, as the errors do not assume it")
    return diagnosis


def findings_of(case: Case, *rules: Rule) -> list[Finding]:
    """What some rules find, in their order."""
    return _apply(case, rules).findings


def obstacles(case: Case) -> list[Finding]:
    """The reasons for a figure that is missing, infinite or too sure. Every analysis gives them."""
    return findings_of(case, *OBSTACLES)


def residual_findings(case: Case, influence: dict[str, Array]) -> list[Finding]:
    """The obstacles and what the residuals show, given the influence of every row on the model."""
    measured = None if case.overdispersed else influence
    rows = replace(INFLUENTIAL_ROWS, find=partial(influential_rows.find, measured=measured))
    return findings_of(case, *OBSTACLES, rows, ASSUMPTION)


def _apply(case: Case, rules: Iterable[Rule]) -> Diagnosis:
    judged = case.as_judged()
    found: list[Evidence] = []
    findings: list[Finding] = []
    fine: list[str] = []
    skipped: dict[str, list[str]] = {}
    for rule in rules:
        examined = case if rule.own_model else judged
        reasons = (_why_not(examined, need) for need in rule.needs)
        if (reason := next((each for each in reasons if each is not None), None)) is not None:
            if reason and rule.subject:
                skipped.setdefault(reason, []).append(rule.subject)
        elif new := rule.find(examined, found):
            found += new
            findings += [rule.word(case, each) for each in new]
            if any(each.circular for each in new):
                judged = replace(judged, circular=True)
        elif rule.subject and not any(isinstance(each, rule.covered_by) for each in found):
            fine.append(rule.subject)
    not_checked = [f"{listed(subjects)}, {reason}" for reason, subjects in skipped.items()]
    return Diagnosis(findings, fine, not_checked)


def _why_not(case: Case, need: Need | Check | Condition) -> str | None:
    """None if the need is met. A check that does not apply to the model has no reason to give."""
    model = case.model
    match need:
        case Check() if not model.checks(need):
            return ""
        case Need.OUTCOME if case.circular:
            return "as the outcome is a formula of the predictors"
        case Need.OUTCOME if model.has(Need.FORMULA) and not model.has(need):
            return ""
        case Need() if reason := model.why_not(need):
            return f"as {reason}"
        case Condition.SPARE_ROWS if case.saturated:
            return "for want of rows"
        case Condition.INTERCEPT if not model.base.constant:
            return "as crude effects have an intercept and the model has none"
        case Condition.FINITE_ESTIMATES if model.separation and not case.has_estimates:
            return "as the fit has no finite solution"
        case Condition.RESIDUALS if not model.converged:
            return "as the fit has no finite solution"
        case Condition.RESIDUALS if model.unpenalized and not model.unpenalized.converged:
            return "as only the penalty keeps the fit finite"
        case Condition.RESIDUALS if model.df_residual < _FEWEST_RESIDUAL_DF:
            return "for want of rows"
        case Condition.RESIDUALS if not (model.has(Need.FORMULA) or infer(model).uses_deviance):
            return f"as its tests would need a refit, and {model.why_not(Need.FORMULA)}"
        case Condition.BASELINE_OR_FEW_PREDICTORS if not case.baseline:
            return _why_not(case, Condition.FEW_PREDICTORS)
        case Condition.FEW_PREDICTORS if len(numeric_predictors(model)) > MOST_VARIABLES:
            return f"as there are more than {MOST_VARIABLES} numeric predictors"
    return None

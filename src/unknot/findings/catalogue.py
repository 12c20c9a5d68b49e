"""Every rule, with causes before their symptoms."""

from unknot.findings.rule import Condition, Rule
from unknot.findings.rules import (
    bounds,
    coded_predictors,
    coding,
    constant,
    coupling,
    dependency,
    doubtful_dispersion,
    excess_zeros,
    failed_fit,
    follow_up,
    identity,
    immortal_time,
    matched_sets,
    missing_offset,
    missing_rows,
    monotone,
    outcome_type,
    overdispersion,
    overfitting,
    perfect_fit,
    precision_weights,
    proportional,
    seasons,
    separation,
    sign_reversal,
    sparse_cells,
    suspect_values,
    too_few_rows,
    unknown_levels,
    unused_counts,
    unused_weights,
)
from unknot.findings.rules.assumption import rule as assumption
from unknot.findings.rules.assumption.patterns import SpikeAtZero
from unknot.findings.rules.dependent_rows import rule as dependent_rows
from unknot.findings.rules.dependent_rows.series import Autocorrelation
from unknot.findings.rules.dependent_rows.spatial import SpatialCorrelation
from unknot.findings.rules.influence import cluster as influential_cluster
from unknot.findings.rules.influence import rule as influence
from unknot.findings.rules.overlap import rule as overlap
from unknot.findings.wording.assumption import word_assumption
from unknot.findings.wording.bounds import word_bound
from unknot.findings.wording.coded_predictors import word_coded_predictors
from unknot.findings.wording.coding import word_coding
from unknot.findings.wording.constant import word_constant
from unknot.findings.wording.coupling import word_coupling
from unknot.findings.wording.dependency import word_dependency
from unknot.findings.wording.dependent_rows import word_dependent_rows
from unknot.findings.wording.doubtful_dispersion import word_doubtful_dispersion
from unknot.findings.wording.excess_zeros import word_excess_zeros
from unknot.findings.wording.failed_fit import word_failed_fit
from unknot.findings.wording.follow_up import word_follow_up
from unknot.findings.wording.identity import word_identity
from unknot.findings.wording.immortal_time import word_immortal_time
from unknot.findings.wording.influential_cluster import word_influential_cluster
from unknot.findings.wording.influential_rows import word_influential_rows
from unknot.findings.wording.matched_sets import word_matched_sets
from unknot.findings.wording.missing_offset import word_missing_offset
from unknot.findings.wording.missing_rows import word_missing_rows
from unknot.findings.wording.monotone import word_monotone
from unknot.findings.wording.outcome_type import word_outcome_type
from unknot.findings.wording.overdispersion import word_overdispersion
from unknot.findings.wording.overfitting import word_overfitting
from unknot.findings.wording.overlap import word_overlap
from unknot.findings.wording.perfect_fit import word_perfect_fit
from unknot.findings.wording.precision_weights import word_precision_weights
from unknot.findings.wording.proportional import word_proportional
from unknot.findings.wording.seasons import word_seasonality
from unknot.findings.wording.separation import word_separation
from unknot.findings.wording.sign_reversal import word_sign_reversal
from unknot.findings.wording.sparse_cells import word_sparse_cells
from unknot.findings.wording.suspect_values import word_suspect_values
from unknot.findings.wording.too_few_rows import word_saturated, word_too_few_rows
from unknot.findings.wording.unknown_levels import word_unknown_levels
from unknot.findings.wording.unused_counts import word_unused_counts
from unknot.findings.wording.unused_weights import word_unused_weights
from unknot.models.families.family import Check
from unknot.models.model import Need

CODES = {
    "suspect_values": "suspect values",
    "too_few_rows": "too few rows",
    "constant": "a constant predictor",
    "broken_identity": "rows that break a formula",
    "outcome_type": "the kind of model",
    "dependent_rows": "dependent rows",
    "dependency": "an exact relation",
    "separation": "separation",
    "coupling": "mathematical coupling",
    "overlap": "collinearity",
    "sign_reversal": "sign reversal",
    "influential_rows": "influential rows",
    "assumption": "the model's assumptions",
    "missing_rows": "missing values",
    "coding": "the coding of terms",
}
"""Each with what it is about."""
CAUSES = (
    "suspect_values",
    "broken_identity",
    "outcome_type",
    "dependent_rows",
    "constant",
    "dependency",
    "coupling",
    "separation",
)
"""The codes that lead whatever else is found, in this order, unless they are notes."""

_SPARE_ROWS = Condition.SPARE_ROWS
_FITTED_ROWS = (Need.OUTCOME, Need.ROWS, _SPARE_ROWS, Condition.RESIDUALS)

SATURATED = Rule("", too_few_rows.find_saturated, word_saturated)
TOO_FEW_ROWS = Rule(
    "too few rows", too_few_rows.find, word_too_few_rows, covered_by=(too_few_rows.Saturated,)
)
UNKNOWN_LEVELS = Rule("", unknown_levels.find, word_unknown_levels, (Need.ROWS, Need.FORMULA))
SUSPECT_VALUES = Rule(
    "suspect values",
    suspect_values.find,
    word_suspect_values,
    (Need.VALUES,),
    covered_by=(unknown_levels.UnknownLevels, SpikeAtZero),
    own_model=True,
)
CONSTANT = Rule("constant predictors", constant.find, word_constant)
DEPENDENCY = Rule(
    "exact linear dependencies",
    dependency.find,
    word_dependency,
    (_SPARE_ROWS,),
    # To a reader, one that holds to within rounding is exact.
    covered_by=(identity.BrokenIdentity, identity.HiddenIdentity, identity.Composition),
)
IDENTITY = Rule(
    "predictors computed from others",
    identity.find,
    word_identity,
    (Need.ROWS, _SPARE_ROWS, Condition.FEW_PREDICTORS),
    covered_by=(dependency.Dependency,),
)
SEPARATION = Rule(
    "separation", separation.find, word_separation, (Check.SEPARATION, _SPARE_ROWS), own_model=True
)
MONOTONE = Rule(
    "separation",
    monotone.find,
    word_monotone,
    (Check.MONOTONE_LIKELIHOOD, _SPARE_ROWS),
    own_model=True,
)
SPARSE_CELLS = Rule(
    "sparse cells",
    sparse_cells.find,
    word_sparse_cells,
    (Check.SPARSE_CELLS, Need.ROWS, Need.FORMULA, _SPARE_ROWS),
)
FAILED_FIT = Rule("", failed_fit.find, word_failed_fit, (Need.OUTCOME, _SPARE_ROWS), own_model=True)
COUPLING = Rule(
    "mathematical coupling",
    coupling.find,
    word_coupling,
    (Need.OUTCOME, Need.ROWS, _SPARE_ROWS, Condition.BASELINE_OR_FEW_PREDICTORS),
)
PERFECT_FIT = Rule("", perfect_fit.find, word_perfect_fit, (Need.OUTCOME, _SPARE_ROWS))
_OWN_ROWS = (Need.OUTCOME, Need.ROWS, Need.FORMULA, _SPARE_ROWS)
_REFITTABLE = (*_OWN_ROWS, Condition.RESIDUALS)
OUTCOME_TYPE = Rule("", outcome_type.find, word_outcome_type, _REFITTABLE)
BOUNDS = Rule("", bounds.find, word_bound, _REFITTABLE)
MATCHED_SETS = Rule("", matched_sets.find, word_matched_sets, (*_REFITTABLE, Need.VALUES))
FITTED_SETS = Rule("", matched_sets.find_fitted, word_matched_sets, (*_OWN_ROWS, Need.VALUES))
IMMORTAL_TIME = Rule("", immortal_time.find, word_immortal_time, _REFITTABLE)
FOLLOW_UP = Rule("", follow_up.find, word_follow_up, _OWN_ROWS)
MISSING_OFFSET = Rule("", missing_offset.find, word_missing_offset, _OWN_ROWS, own_model=True)
CODED_PREDICTORS = Rule("", coded_predictors.find, word_coded_predictors, _REFITTABLE)
SEASONS = Rule("", seasons.find, word_seasonality, _REFITTABLE, own_model=True)
DEPENDENT_ROWS = Rule(
    dependent_rows.SUBJECT,
    dependent_rows.find,
    word_dependent_rows,
    _FITTED_ROWS,
    covered_by=(seasons.Seasonality, seasons.SignOfSeasons),
    void_after=(matched_sets.MatchedSets,),
    own_model=True,
)
OVERLAP = Rule(
    "collinearity",
    overlap.find,
    word_overlap,
    (_SPARE_ROWS,),
    covered_by=(dependency.Dependency, identity.BrokenIdentity, identity.HiddenIdentity),
)
OVERFITTING = Rule(
    "", overfitting.find, word_overfitting, (Need.ROWS, _SPARE_ROWS, Condition.RESIDUALS)
)
SIGN_REVERSAL = Rule(
    "sign reversal",
    sign_reversal.find,
    word_sign_reversal,
    (Need.OUTCOME, _SPARE_ROWS, Condition.FINITE_ESTIMATES, Condition.INTERCEPT),
)
INFLUENTIAL_ROWS = Rule(
    "influential rows",
    influence.find,
    word_influential_rows,
    (Need.ROWS, _SPARE_ROWS),
    covered_by=(identity.BrokenIdentity, suspect_values.SuspectValues),
    own_model=True,
)
INFLUENTIAL_CLUSTER = Rule("", influential_cluster.find, word_influential_cluster, _REFITTABLE)
OVERDISPERSION = Rule(
    "", overdispersion.find, word_overdispersion, (Check.OVERDISPERSION,), own_model=True
)
DOUBTFUL_DISPERSION = Rule(
    "overdispersion",
    doubtful_dispersion.find,
    word_doubtful_dispersion,
    (Check.OVERDISPERSION, _SPARE_ROWS),
    own_model=True,
)
ASSUMPTION = Rule(
    "a pattern in the residuals",
    assumption.find,
    word_assumption,
    _FITTED_ROWS,
    void_after=(matched_sets.MatchedSets,),
    covered_by=(
        Autocorrelation,
        SpatialCorrelation,
        overdispersion.Overdispersion,
        failed_fit.UnloggedOffset,
        bounds.Bound,
    ),
)
PROPORTIONAL_HAZARDS = Rule(
    "non-proportional hazards",
    proportional.find,
    word_proportional,
    (Check.PROPORTIONAL_HAZARDS, *_FITTED_ROWS),
)
PROPORTIONAL_ODDS = Rule(
    "non-proportional odds",
    proportional.find,
    word_proportional,
    (Check.PROPORTIONAL_ODDS, *_FITTED_ROWS),
)
EXCESS_ZEROS = Rule(
    excess_zeros.SUBJECT,
    excess_zeros.find,
    word_excess_zeros,
    (Check.EXCESS_ZEROS, *_FITTED_ROWS),
    own_model=True,
)
MISSING_ROWS = Rule("many missing values", missing_rows.find, word_missing_rows, (Need.VALUES,))
PRECISION_WEIGHTS = Rule(
    "",
    precision_weights.find,
    word_precision_weights,
    (Need.OUTCOME, Need.ROWS, Need.LEVERAGE, _SPARE_ROWS),
)
UNUSED_COUNTS = Rule(
    "",
    unused_counts.find,
    word_unused_counts,
    (Need.OUTCOME, Need.ROWS, Need.FORMULA),
    own_model=True,
)
UNUSED_WEIGHTS = Rule("", unused_weights.find, word_unused_weights, _REFITTABLE, own_model=True)
CODING = Rule("", coding.find, word_coding, (_SPARE_ROWS,))

RULES = (
    UNUSED_COUNTS,
    SATURATED,
    MISSING_ROWS,
    FITTED_SETS,
    TOO_FEW_ROWS,
    UNKNOWN_LEVELS,
    SUSPECT_VALUES,
    CONSTANT,
    DEPENDENCY,
    IDENTITY,
    SEPARATION,
    MONOTONE,
    SPARSE_CELLS,
    FAILED_FIT,
    COUPLING,
    PERFECT_FIT,
    OUTCOME_TYPE,
    MATCHED_SETS,
    IMMORTAL_TIME,
    FOLLOW_UP,
    MISSING_OFFSET,
    CODED_PREDICTORS,
    UNUSED_WEIGHTS,
    SEASONS,
    DEPENDENT_ROWS,
    BOUNDS,
    INFLUENTIAL_ROWS,
    INFLUENTIAL_CLUSTER,
    CODING,
    OVERLAP,
    OVERFITTING,
    SIGN_REVERSAL,
    OVERDISPERSION,
    PRECISION_WEIGHTS,
    ASSUMPTION,
    DOUBTFUL_DISPERSION,
    PROPORTIONAL_HAZARDS,
    PROPORTIONAL_ODDS,
    EXCESS_ZEROS,
)
AMONG_TERMS = (DEPENDENCY, IDENTITY, OVERLAP, SIGN_REVERSAL)
"""With one term, their silence says nothing."""
OBSTACLES = (
    SATURATED,
    CONSTANT,
    DEPENDENCY,
    SEPARATION,
    MONOTONE,
    FAILED_FIT,
    PERFECT_FIT,
    OVERDISPERSION,
)

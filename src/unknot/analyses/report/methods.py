"""The methods paragraph of a report. Each sentence depends on something having been run."""

from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError, version

import numpy as np

from unknot.analyses.report.outcome import modelled, outcome_methods, regression
from unknot.analyses.report.study import Study
from unknot.analyses.residuals.text import TESTS
from unknot.analyses.select.function import SELECTED
from unknot.analyses.shared.imputation import imputation_method
from unknot.design.screening import OUTSIDE_SUBSET, ZERO_WEIGHT
from unknot.inference.description import allowed_for, folds_are
from unknot.inference.kinds import infer
from unknot.models.model import Model, Need
from unknot.output.words import counted, exact_percent, listed

_MEASURES = {"Pearson r": "Pearson's r", "correlation ratio": "the correlation ratio"}
_REMEDIES = {
    "alone": "keeping one of a group of correlated predictors",
    "drop": "dropping one predictor",
    "center": "centring",
    "combine": "a composite score",
    "prune": "pruning by VIF",
    "ridge": "ridge regression",
    "lasso": "the lasso",
    "pcr": "principal component regression",
    "pls": "partial least squares",
    "rewrite": "a rewritten formula",
}
_PROBES = {"effects": "simple effects", "johnson_neyman": "Johnson-Neyman regions"}
_ASSUMPTIONS = {
    "proportional_hazards": "Proportional hazards were examined by the Grambsch-Therneau test.",
    "proportional_odds": "Proportional odds were examined by a score test.",
}
_MOST_NAMES = 15


def methods(study: Study) -> str:
    parts = [_model, _rows, _description, _inference]
    parts += [_collinearity, _interactions, _residuals, _remedies]
    try:
        software = f"Unknot {version('unknot')}"
    except PackageNotFoundError:  # Run from a checkout.
        software = "Unknot"
    return " ".join([*(each for part in parts for each in part(study)), f"We used {software}."])


def _model(study: Study) -> Iterator[str]:
    model, design = study.model, study.model.design
    terms = listed(design.labels, most=_MOST_NAMES)
    if not design.outcome:
        origin = f", the terms of {model.origin}" if model.origin else ""
        yield f"We examined collinearity among {terms}{origin}."
        return
    weights = model.spec.weights or design.formula.weights
    settings = [f"{model.spec.weight_type or ''} weights {weights}".strip()] if weights else []
    settings += map(str, design.formula.offsets)
    if design.absorbed:
        names = listed(factor.name for factor in design.absorbed.factors)
        settings.append(f"fixed effects of {names}, absorbed by the within transformation")
    if not design.formula.intercept:
        settings.append("an implied intercept" if model.base.constant else "no intercept")
    given = f", with {listed(settings)}" if settings else ""
    yield f"We modelled {modelled(model)} by {regression(model)} on {terms}{given}."
    yield from outcome_methods(model)
    if not (model.unpenalized or model).converged:
        yield "The ordinary maximum-likelihood fit had no finite solution."
    if SELECTED in design.formula.notes:
        yield str(SELECTED)
    if study.exposures:
        yield f"The effect of interest was that of {listed(study.exposures)}."


def _rows(study: Study) -> Iterator[str]:
    model = study.model
    if not model.has(Need.VALUES):
        yield f"The analysis used summary figures from {counted(model.n, 'observation')}."
    else:
        yield from _exclusions(model)
    yield from imputation_method(model)
    if model.design.factors:
        yield "Categorical variables were coded against a reference level."


def _exclusions(model: Model) -> Iterator[str]:
    """Rows outside a survey's domain are not excluded: they still shape its errors."""
    eligible, missing = model.tally.total, dict(model.tally.missing)
    start = f"Of {eligible:,} observations"
    if (subset := model.spec.subset) is not None:
        eligible -= missing.pop(OUTSIDE_SUBSET, 0)
        if model.survey:
            yield (
                f"{start}, {eligible:,} were in the domain {subset}; all the strata and sampling "
                "units stayed in the design."
            )
        else:
            yield f"{start}, {eligible:,} met the condition {subset}."
        start = "Of those in the domain" if model.survey else "Of those"
    if lost := eligible - model.n:
        named = {ZERO_WEIGHT: "zero weight", OUTSIDE_SUBSET: "no place in the subset"}
        causes = listed(sorted({named.get(cause, "missing values") for cause in missing}), "or")
        yield f"{start}, we excluded {lost:,} with {causes}, leaving {model.n:,}."
    elif subset is None:
        yield f"The analysis used {counted(model.n, 'observation')}."


def _description(study: Study) -> Iterator[str]:
    outcome, found = study.model.design.outcome, study.found.get("describe")
    if outcome and outcome.survival and found and "kaplan_meier" in found.tables:
        from_zero = outcome.survival.parts.start is None
        follow_up = ", and follow-up by the reverse Kaplan-Meier method" if from_zero else ""
        yield f"Survival was described by Kaplan-Meier curves{follow_up}."


def _inference(study: Study) -> Iterator[str]:
    model, family = study.model, study.model.family
    if not model.has(Need.OUTCOME):
        return
    inference = infer(model)
    effects = f"{family.scale.name}s" if family.scale.is_ratio else "coefficients"
    basis = "Wald's method" if inference.covariance.df == np.inf else "the t distribution"
    if inference.profile:
        basis = f"the {inference.intervals} likelihood"
    yield (
        f"We report {effects} with {exact_percent(inference.level)} confidence intervals from "
        f"{basis}, and two-sided p-values without correction for multiplicity."
    )
    if model.spec.robust:
        by = ", by Taylor linearization" if model.survey else ""
        allowed = allowed_for(model) + by
        yield f"Standard errors, intervals and tests of effects allowed for {allowed}."
        if model.survey:
            found = inference.covariance
            tests = "" if model.completed else f", and the model's tests {found.df:,}"
            yield f"The design had {found.design_df:,} degrees of freedom{tests}."
    elif not (family.fixed_dispersion or family.normal):
        yield "The dispersion was estimated from the Pearson residuals."
    if study.case.overdispersed:
        yield (
            f"The counts were overdispersed, so the {family.title} errors in the tables are too "
            f"small; conclusions in words rest on {study.case.judged.family.title} errors."
        )
    if study.case.crude:
        effects = " with the same fixed effects" if study.model.design.absorbed else ""
        if model.design.formula.strata:
            effects = " with the same strata"
        yield f"Crude effects came from univariable models{effects}, on the same observations."


def _collinearity(study: Study) -> Iterator[str]:
    if found := study.found.get("correlations"):
        used = sorted(set(found.tables.columns["pairs"]["measure"]), key=str.lower, reverse=True)
        measures = listed(_MEASURES.get(each, each) for each in used)
        yield f"Associations in pairs were measured by {measures}."
    if found := study.found.get("vif"):
        factors = "variance inflation factors"
        if np.max(found.tables.columns["vif"]["df"]) > 1:
            factors = f"generalized {factors} (GVIF^(1/df))"
        if not found.facts["centred"]:
            factors = f"uncentred {factors}"
        indices = " and Belsley's condition indices" if "belsley" in study.found else ""
        yield f"Collinearity was assessed by {factors}{indices}."
        if not study.model.has(Need.ONE_EQUATION):
            yield "Each term had one such factor for all the categories."


def _interactions(study: Study) -> Iterator[str]:
    if not (found := study.simple_effects):
        return
    ways = [way for table, way in _PROBES.items() if any(table in each.tables for each in found)]
    described = f", and described by {listed(ways)}" if ways else ""
    yield f"Interactions were tested by Type II {infer(study.model).test_name} tests{described}."


def _residuals(study: Study) -> Iterator[str]:
    if not (found := study.found.get("residuals")):
        return
    table = found.tables.columns["tests"]
    run = zip(table["test"], table["valid"], strict=True)
    names = [name for name, valid in run if valid]
    if not found.facts.get("order"):  # The order of a file is nothing to tell a reader of.
        names = [name for name in names if name != "durbin_watson"]
    for name in _ASSUMPTIONS.keys() & names:
        yield _ASSUMPTIONS[name]
    if tests := list(dict.fromkeys(TESTS[name][1] for name in names if name not in _ASSUMPTIONS)):
        yield f"Fit was examined by the {listed(tests)} test{'s' if len(tests) > 1 else ''}."
    if found.facts.get("auc") is not None:
        yield "Discrimination was measured by the area under the ROC curve, in the same sample."
    if found.facts.get("concordance") is not None:
        yield "Discrimination was measured by Harrell's concordance, in the same sample."
    rows = found.tables.columns["rows"]
    if np.isfinite(rows["cooks_distance"]).any():
        leverage = "leverage and " if "hat" in rows else ""
        yield f"Influence was measured by {leverage}Cook's distance."


def _remedies(study: Study) -> Iterator[str]:
    if not (found := study.found.get("remedies")):
        return
    table = found.tables.columns["remedies"]
    tried = zip(table["kind"], table["remedy"], table["note"], strict=True)
    done = [
        _REMEDIES.get(kind, name) for kind, name, fault in tried if kind != "keep" and not fault
    ]
    folds = found.facts["folds"]
    how = f", and compared them by {folds}-fold cross-validation" if folds else ""
    if folds and (kept := folds_are(study.model)):
        how += f" with folds{kept}"
    if done:
        yield f"As a sensitivity analysis, we tried {listed(dict.fromkeys(done))}{how}."

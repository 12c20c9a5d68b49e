"""The methods paragraph of a report. Each sentence depends on something having been run."""

from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError, version

import numpy as np

from unknot.analyses.report.study import Study
from unknot.analyses.residuals.text import TESTS
from unknot.analyses.select.function import SELECTED
from unknot.design.screening import OUTSIDE_SUBSET, ZERO_WEIGHT
from unknot.output.words import counted, listed, plain

_MODELS = {
    "linear": "linear regression (least squares)",
    "logistic": "logistic regression (maximum likelihood)",
    "poisson": "Poisson regression (maximum likelihood, log link)",
}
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
}
_MOST_NAMES = 15


def methods(study: Study) -> str:
    parts = _model, _rows, _inference, _collinearity, _interactions, _residuals, _remedies
    try:
        software = f"Unknot {version('unknot')}"
    except PackageNotFoundError:  # Run from a checkout.
        software = "Unknot"
    return " ".join([*(each for part in parts for each in part(study)), f"We used {software}."])


def _model(study: Study) -> Iterator[str]:
    model, design = study.model, study.model.design
    terms = listed(design.labels, most=_MOST_NAMES)
    if not design.outcome:
        origin = f", the terms of {model.origin}" * bool(model.origin)
        yield f"We examined the overlap among {terms}{origin}."
        return
    outcome, kind = design.outcome.title, _MODELS.get(model.family.name, model.family.title)
    if design.outcome.event is not None:
        outcome += f" (event: {design.outcome.event})"
    if model.unpenalized:
        kind = kind.replace("maximum", "Firth's penalized")
    settings = [f"weights {design.formula.weights}"] * bool(design.formula.weights)
    settings += map(str, design.formula.offsets)
    if not design.formula.intercept:
        settings.append("an implied intercept" if model.base.constant else "no intercept")
    given = f", with {listed(settings)}" * bool(settings)
    yield f"We modelled {outcome} by {kind} on {terms}{given}."
    if not model.converged:
        yield "The ordinary maximum-likelihood fit had no finite solution."
    if SELECTED in design.formula.notes:
        yield str(SELECTED)
    if study.exposures:
        yield f"The effect of interest was that of {listed(study.exposures)}."


def _rows(study: Study) -> Iterator[str]:
    model = study.model
    if not model.source.has_rows:
        yield f"The analysis used summary figures from {counted(model.n, 'observation')}."
    elif lost := model.source.height - model.n:
        named = {ZERO_WEIGHT: "zero weight", OUTSIDE_SUBSET: "no place in the subset"}
        causes = {named.get(cause, "missing values") for cause in model.missing}
        yield (
            f"Of {model.source.height:,} observations, we excluded {lost:,} with "
            f"{listed(sorted(causes), 'or')}, leaving {model.n:,}."
        )
    else:
        yield f"The analysis used {counted(model.n, 'observation')}."
    if model.design.factors:
        yield "Categorical variables were coded against a reference level."


def _inference(study: Study) -> Iterator[str]:
    if not (found := study.found.get("fit")):
        return
    facts = found.facts
    effects = f"{study.case.effect_name}s" if study.model.generalized else "coefficients"
    basis = {"t": "the t distribution", "Wald": "Wald's method"}
    yield (
        f"We report {effects} with {plain(100 * facts['level'])}% confidence intervals from "
        f"{basis.get(facts['intervals'], 'the ' + facts['intervals'] + ' likelihood')}, and "
        "two-sided p-values without correction for multiplicity."
    )
    if facts["errors"] != "ordinary":
        by = f", clustered by {facts['cluster']}" * bool(facts["cluster"])
        yield f"Their standard errors were robust ({facts['errors']}{by})."
    if len(study.checked.tables.columns["crude"]["name"]):
        yield "Crude effects came from a model of each predictor alone, on the same observations."
    if study.own_inference:
        yield "All other figures came from the ordinary fit."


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
        indices = " and Belsley's condition indices" * ("belsley" in study.found)
        yield f"Collinearity was assessed by {factors}{indices}."


def _interactions(study: Study) -> Iterator[str]:
    if not (found := study.simple_effects):
        return
    model = study.model
    test = "Wald" if model.borrowed else "likelihood ratio" if model.generalized else "F"
    ways = ["simple effects"] * any("effects" in each.tables for each in found)
    ways += ["Johnson-Neyman regions"] * any("johnson_neyman" in each.tables for each in found)
    described = f", and described by {listed(ways)}" * bool(ways)
    yield f"Interactions were tested by Type II {test} tests{described}."


def _residuals(study: Study) -> Iterator[str]:
    if not (found := study.found.get("residuals")):
        return
    table = found.tables.columns["tests"]
    run = zip(table["test"], table["valid"], strict=True)
    if tests := list(dict.fromkeys(TESTS[name][1] for name, valid in run if valid)):
        yield f"Fit was examined by the {listed(tests)} test{'s' * (len(tests) > 1)}."
    if found.facts.get("auc") is not None:
        yield "Discrimination was measured by the area under the ROC curve, in the same sample."
    if np.isfinite(found.tables.columns["rows"]["cooks_distance"]).any():
        yield "Influence was measured by leverage and Cook's distance."


def _remedies(study: Study) -> Iterator[str]:
    if not (found := study.found.get("remedies")):
        return
    table = found.tables.columns["remedies"]
    tried = zip(table["kind"], table["remedy"], table["note"], strict=True)
    done = [
        _REMEDIES.get(kind, name) for kind, name, fault in tried if kind != "keep" and not fault
    ]
    folds = found.facts["folds"]
    how = f", and compared them by {folds}-fold cross-validation" * bool(folds)
    if done:
        ways = listed(dict.fromkeys(done))
        yield f"As a sensitivity analysis, we tried {ways}{how}."

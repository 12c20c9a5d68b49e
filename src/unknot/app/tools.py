"""The further analyses that the app offers, and what it calls them and their keywords."""

import re
from typing import NamedTuple

from unknot.keywords import Keyword
from unknot.output.words import capital


class Tool(NamedTuple):
    title: str
    group: str
    proposes: bool = False
    """Whether its result is another model, which the user may take up."""


TOOLS = {
    "describe": Tool("Descriptives", "The data"),
    "correlations": Tool("Correlations", "The data"),
    "clusters": Tool("Variable clusters", "The data"),
    "fit": Tool("Coefficients", "The model"),
    "effects": Tool("Effects", "The model"),
    "residuals": Tool("Residuals", "The model"),
    "importance": Tool("Importance", "The model"),
    "validate": Tool("Validation", "The model"),
    "vif": Tool("VIFs", "Collinearity"),
    "belsley": Tool("Condition indices", "Collinearity"),
    "dependencies": Tool("Exact dependencies", "Collinearity"),
    "commonality": Tool("Shared variance", "Collinearity"),
    "stability": Tool("Stability", "Collinearity"),
    "remedies": Tool("Compare remedies", "Remedies"),
    "prune": Tool("Drop by VIF", "Remedies", proposes=True),
    "center": Tool("Centre", "Remedies", proposes=True),
    "combine": Tool("Combine into a score", "Remedies", proposes=True),
    "select": Tool("Stepwise selection", "Remedies", proposes=True),
    "ridge": Tool("Ridge", "Remedies"),
    "lasso": Tool("Lasso", "Remedies"),
    "pcr": Tool("Principal components", "Remedies"),
    "pls": Tool("Partial least squares", "Remedies"),
}

NAMING_PREDICTORS = frozenset(
    ("exposure", "keep", "baseline", "prefer", "of", "variables", "auxiliary")
)
NAMING_COLUMNS = frozenset(("weights", "cluster", "strata", "time", "by", "offset"))

_TITLES = {
    "family": "Kind of model",
    "exposure": "Variables of interest",
    "keep": "Never drop",
    "weight_type": "Type of weights",
    "subset": "Only rows where",
    "errors": "Standard errors",
    "cluster": "Clusters",
    "time": "Order in time",
    "strata": "Survey strata",
    "impute": "Imputations",
    "firth": "Firth's method",
    "profile": "Profile likelihood",
    "level": "Confidence level",
    "sep": "Separator",
    "decimal": "Decimal mark",
    "missing": "Codes for missing, in every column",
    "dates": "Order of dates",
    "of": "Effect of",
    "describe.by": "Table 1, by group",
    "effects.by": "For each level of",
    "validate.method": "Repeat in each resample",
    "min": "Least error",
    "1se": "Within one standard error",
    "dmy": "Day first",
    "mdy": "Month first",
    ".": "Point",
    ",": "Comma",
    "tests": "P-values",
    "valid": "Valid ranges",
    "without": "Without rows",
    "identity_r2": "Identity R²",
    "max_vif": "Largest VIF",
    "max_correlation": "Largest correlation",
    "max_cooks": "Largest Cook's distance",
    "min_similarity": "Least similarity",
    "count": "Number of clusters",
    "dfbetas": "DFBETAS",
    "auxiliary": "Auxiliary regression",
    "per": "Per unit",
    "style": "Journal table",
    "at": "At values",
    "between": "Between two values",
    "cox": "Cox (time to event)",
    "poisson": "Poisson",
    "quasipoisson": "Quasi-Poisson",
    "quasibinomial": "Quasi-binomial",
    "pcr": "Principal components",
    "pls": "Partial least squares",
    "select": "Stepwise selection",
    "apa": "APA",
    "aic": "AIC",
    "bic": "BIC",
    "gcv": "GCV",
    "p": "P-value",
}
_HELPS = {  # Where the declared help only says what to type.
    "check.goal": "To interpret effects, or to predict.",
    "check.thresholds": "The limits that findings judge by.",
    "check.weights": "",
    "describe.by": "",
    "describe.summary": "How Table 1 shows a variable.",
    "combine.method": "",
    "select.direction": "",
    "read.sep": "The character between cells.",
    "read.decimal": "The other mark is then taken to separate thousands.",
    "read.dates": "For dates such as 01/02/2024.",
}


def title_of(word: str, function: str = "") -> str:
    """A keyword, or one of its choices, as a label."""
    spelt = capital(word.replace("_", " ").replace("vif", "VIF"))
    return _TITLES.get(f"{function}.{word}") or _TITLES.get(word, spelt)


def help_of(keyword: Keyword, function: str) -> str:
    """The declared help, less the NAME= of its examples: the page has a list for the name."""
    declared = re.sub(r"\w+=", "", keyword.help).replace("_", " ")
    return _HELPS.get(f"{function}.{keyword.name}", declared)


def title_of_none(keyword: str) -> str:
    """What it means to make no choice."""
    return {"method": "Just the fit", "style": "None"}.get(keyword, "Automatic")

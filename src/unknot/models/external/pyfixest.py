"""A fit of pyfixest's `feols`, fitted again from its own data and formula."""

import re
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from unknot.data.formats.frames import from_pandas
from unknot.errors import InputError
from unknot.models.building import fit_formula
from unknot.models.families.linear import LINEAR
from unknot.models.model import Model
from unknot.models.options import ORDINARY, ModelOptions
from unknot.models.spec import Spec
from unknot.output.words import counted

_SPELLINGS = {
    r"\bnp\.": "",
    r"\b[Ci]\(([^(),]+)\)": r"factor(\1)",
    r"\bi\(([^(),]+), *(ref *=[^(),]+)\)": r"relevel(factor(\1), \2)",
}
_ERRORS = {"iid": ORDINARY, "hetero": "HC1", "HC1": "HC1", "HC2": "HC2", "HC3": "HC3"}
_AGREEMENT = 1e-4
"""Its demeaning stops at a tolerance, so its figures match ours only to this share."""


def is_pyfixest(thing: Any) -> bool:
    return type(thing).__module__.partition(".")[0] == "pyfixest"


def from_pyfixest(fit: Any, options: ModelOptions) -> Model:
    """`options` may ask for other errors, so that the fit's own need not be among ours."""
    if (kind := type(fit).__name__) != "Feols":
        _refuse(f"is a {kind}, and Unknot takes only one linear model without instruments")
    if (data := getattr(fit, "_data", None)) is None:
        _refuse("no longer holds its data")
    source = from_pandas(data)
    notes = ["The model is that of pyfixest, fitted again here."]
    if dropped := len(getattr(fit, "_na_index", ())):
        notes.append(
            f"pyfixest left out {counted(dropped, 'row')}, as incomplete or singletons. Row "
            "numbers here count only the others."
        )
    source = replace(source, notes=tuple(notes))
    spec = Spec(LINEAR).updated(_options(fit, options)).bound(source)
    text = fit._fml
    for theirs, ours in _SPELLINGS.items():
        text = re.sub(theirs, ours, text)
    try:
        model = fit_formula(spec, spec.formula(text, source), source)
    except InputError as error:
        _refuse(f"cannot be fitted again here. {str(error).rstrip('.')}")
    weights = fit._weights.ravel()
    if not np.isclose(weights @ fit.resid() ** 2, model.deviance, _AGREEMENT, model.rounding):
        _refuse("has other residuals than its formula gives here")
    return model


def _options(fit: Any, asked: ModelOptions) -> ModelOptions:
    options: ModelOptions = {}
    if fit._weights_name:
        options["weights"] = fit._weights_name
        options["weight_type"] = "frequency" if fit._weights_type == "fweights" else "precision"
    if asked.get("errors") or asked.get("cluster"):
        return options
    kind = fit._vcov_type_detail
    corrections = fit._ssc_dict
    usual = {"k_adj": True, "k_fixef": "nonnested", "G_adj": True, "G_df": "min"}
    if kind not in ("CRV1", *_ERRORS) or any(corrections.get(k, v) != v for k, v in usual.items()):
        raise InputError(
            f"This pyfixest model has {kind} errors with corrections that Unknot does not give. "
            "To examine it under others, set errors or cluster."
        )
    if kind == "CRV1":
        names = fit._clustervar
        return options | {"cluster": names if names[1:] else names[0]}
    return options | {"errors": _ERRORS[kind]}


def _refuse(problem: str) -> NoReturn:
    raise InputError(f"This pyfixest model {problem}. Pass the data and a formula.") from None

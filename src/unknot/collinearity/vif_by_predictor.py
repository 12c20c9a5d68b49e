"""Variance inflation by predictor: each variable together with those it interacts with."""

from typing import Any

import numpy as np

from unknot.collinearity.vif import centred_vif, log_gvif_of
from unknot.models.regression import Regression


def pools(regression: Regression) -> list[dict[str, Any]]:
    """As car::vif(type = "predictor"): all the terms made of a variable and its partners alone.

    There are none where no terms share a variable, since the table by term then says it all.
    """
    design = regression.design
    if not design.hierarchy.lower and all(len(term.parts) == 1 for term in design.formula.terms):
        return []
    made_of = [design.variables_of([term]) for term in range(len(design.spans))]
    partners: dict[str, dict[str, None]] = {}
    for names in made_of:
        for name in names:
            partners.setdefault(name, {}).update(dict.fromkeys(names))
    columns = regression.root[int(design.formula.intercept) :]
    constant = regression.repeated[regression.flat]
    found = []
    for name, related in partners.items():
        terms = (at for at, names in enumerate(made_of) if all(each in related for each in names))
        span = design.columns_of(terms)
        log_gvif = np.nan if np.isin(span, constant).all() else np.inf
        if regression.estimable[span].all():
            log_gvif = log_gvif_of(columns[:, span], regression.cov_factor[span])
        with np.errstate(over="ignore"):
            gvif, vif = np.exp([log_gvif, log_gvif / len(span)])
        if regression.constant and not design.formula.intercept and np.isfinite(log_gvif):
            vif = centred_vif(regression, span)
        rest = [each for each in related if each != name]
        found.append(
            {"predictor": name, "df": len(span), "gvif": gvif, "vif": vif, "pooled_with": rest}
        )
    return found

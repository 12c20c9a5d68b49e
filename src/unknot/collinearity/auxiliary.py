"""The regression of one term on all the others, from which its VIF comes."""

from typing import Any

import numpy as np

from unknot.engine.rank import regress
from unknot.engine.summary import Summary
from unknot.engine.triangular import root_of, squares
from unknot.inference.distributions import wald_table
from unknot.models.model import Model


def auxiliary_regression(model: Model, term: int) -> dict[str, Any]:
    """One row for each of the term's columns and each column that it is regressed on."""
    design, regression = model.design, model.geometry
    summary = Summary(root_of(regression.root))
    span = design.spans[term]
    others = np.setdiff1d(design.fitted, span)
    pieces = []
    for target in span:
        found = regress(summary, others, regression.noise, target)
        df = model.n - found.rank
        known = np.where(found.involves(found.relations, found.cov_factor).any(axis=1), np.nan, 1)
        errors = np.sqrt(squares(found.cov_factor) * (found.rss / df if df else np.nan))
        pieces.append(wald_table(found.estimates * known, errors * known, df, model.spec.level))
    return {
        "column": [design.columns[target].name for target in span for _ in others],
        "name": [design.columns[at].name for _ in span for at in others],
        **{key: np.concatenate([piece[key] for piece in pieces]) for key in pieces[0]},
    }

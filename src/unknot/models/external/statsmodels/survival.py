"""statsmodels' Cox model, PHReg."""

from dataclasses import replace
from typing import Any

import numpy as np

from unknot.data.variables import Array
from unknot.errors import InputError
from unknot.models.external import outcomes
from unknot.models.external.description import ExternalFit, inverted
from unknot.models.external.statsmodels.common import outcome_of, refitted, scored, with_notes
from unknot.models.families.cox import COX


def cox(fitted: ExternalFit, result: Any) -> ExternalFit:
    model = result.model
    if not outcomes.is_binary(model.status):
        raise InputError(
            "This PHReg has a status that is not 0 or 1. statsmodels takes 1 for the event, even "
            "where 2 is meant. Fit it again with 1 for the event and 0 for the others."
        )
    fitted = replace(fitted, family=COX, response=_survival(fitted, model))
    if not (difference := _other_risk_sets(model)):
        return refitted(fitted, result)
    covariance = inverted(-model.hessian(fitted.estimates))
    fitted = replace(scored(fitted, result), covariance=covariance, events=model.status.sum())
    return with_notes(
        fitted, f"Its estimates are kept, and it is not fitted again, as {difference}."
    )


def _survival(fitted: ExternalFit, model: Any) -> outcomes.Response:
    stop, times = outcome_of(model)
    entry = model.entry if model.entry is not None and model.entry.any() else None
    given = {"entry": entry, "status": model.status, "stratum": model.strata}
    given = {role: values for role, values in given.items() if values is not None}
    names = {role: _column_with(values, fitted) or f"({role})" for role, values in given.items()}
    strata = [names["stratum"]] if "stratum" in names else []
    response = outcomes.censored(names.get("entry"), stop, names["status"], strata)
    variables = {names[role]: outcomes.stored(values) for role, values in given.items()}
    return replace(response, variables={stop: times, **variables})


def _column_with(values: Array, fitted: ExternalFit) -> str | None:
    """statsmodels keeps a status or strata, but not their names."""
    frame = fitted.frame
    if not (hasattr(frame, "iloc") and len(frame) == fitted.n + len(fitted.dropped)):
        return None
    used = np.delete(np.arange(len(frame)), fitted.dropped)
    for name, column in frame.items():
        cells = column.iloc[used]
        if not cells.hasnans and np.array_equal(cells, values):
            return str(name)
    return None


def _other_risk_sets(model: Any) -> str:
    """How its partial likelihood differs from ours, if it does."""
    sets = model.surv
    if model.ties == "breslow" and sum(map(len, sets.ufailt)) < model.status.sum():
        return "it treats tied times by Breslow's method, and Unknot by Efron's"
    if model.entry is None or not model.entry.any():
        return ""
    if any(np.isin(*pair).any() for pair in zip(sets.entry_s, sets.ufailt, strict=True)):
        return "it counts a row as at risk at the very time of its entry, and Unknot only after"
    return "some rows end as they enter" if (model.entry == model.endog).any() else ""

"""Centring the variables in powers and products."""

from typing import Any, Unpack

import numpy as np

from unknot.analyses.shared.changes import MOST_SHOWN, Change, Changed, next_step, vif_columns
from unknot.analyses.shared.naming import Names, several, terms_named
from unknot.analyses.shared.obtain import obtain
from unknot.analyses.shared.results import callouts, introduction
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.ranking import obstacles
from unknot.formula.syntax import call
from unknot.models.model import Model, Need
from unknot.models.options import ModelOptions
from unknot.models.submodels import refit
from unknot.output.blocks import Blocks
from unknot.output.tables import Column, Table
from unknot.output.words import listed, number
from unknot.remedy.centring import centrable, centred_formula

_SAME = (
    "The fit is the same: no fitted value changes, nor the coefficient or test of a highest-order "
    "term. Lower-order coefficients now hold at the means, where they held at zero."
)
_LIMIT = (
    "The VIF after centring is the collinearity of the data themselves, which no coding changes."
)


def center(
    data: Any,
    formula: str | None = None,
    *,
    variables: Names = None,
    **options: Unpack[ModelOptions],
) -> Changed:
    """How much of each VIF goes when the variables in powers and products are centred?

    Subtracts each one's mean over the model's rows. That changes what the lower-order
    coefficients mean, and no fitted value. A variable is left as it is where the formula lacks
    a lower-order term, since centring would then change the model.

    Args:
        variables: A variable to centre. By default, all those in powers and products.

    Example:
        >>> import unknot as uk
        >>> uk.center(uk.example(), "CAL_change ~ PPD * smoker + age").formula
        'CAL_change ~ center(PPD) + smoker + age + center(PPD):smoker'
    """
    model = obtain(data, formula, options)
    model.require("Centring", Need.FORMULA, Need.VALUES)
    names = _named(model, variables)
    found = centrable(model.design, names)
    rewritten = centred_formula(model.design, names)
    centred = refit(model, rewritten) if rewritten else model
    before, after = Case(model), Case(centred)
    learnt = centred.design.learnt
    means = {
        str(node): -learnt[call("center", node)](np.zeros(1))[0] for node in found if found[node]
    }
    skipped = [str(node) for node in found if not found[node]]
    vifs = {
        "term": list(model.design.names),
        "centred_term": list(centred.design.names),
        "gvif_before": before.inflation.gvif,
        "gvif": after.inflation.gvif,
        "vif_before": before.inflation.vif,
        "vif": after.inflation.vif,
        "essential_vif": after.inflation.essential,
        "label": list(model.design.labels),
    }
    change = Change(before, after, centred=True)
    findings = obstacles(before)

    def blocks() -> Blocks:
        columns = [Column("label"), *vif_columns("vif", bool(means)), Column("essential_vif")]
        return [
            introduction(model, "Centring"),
            _what_was_done(means, skipped),
            Table(vifs, columns, most=MOST_SHOWN, notes=[_LIMIT]),
            [change.table(), _SAME] if means and model.design.outcome else None,
            next_step(centred) if means else None,
            callouts(findings),
        ]

    facts = {"means": means, "not_centred": skipped}
    return change.result("center", {"vif": vifs}, findings, blocks, facts)


def _named(model: Model, variables: Names) -> list[str] | None:
    names = []
    for text in map(str, several(variables)):
        for name in [text] if model.source.match(text) else text.split(","):
            terms = terms_named(model, name, "variables")
            match = model.source.match(name.strip().strip("`"))
            own = [match] if match else model.design.variables_of(terms)
            if not centrable(model.design, own):
                raise InputError(
                    f"'{name}' cannot be centred: it is categorical, or centred already, or in a "
                    "basis such as poly() or ns(). Leave it out of variables."
                )
            names += own
    return names or None


def _what_was_done(means: dict[str, float], skipped: list[str]) -> list[str]:
    said = []
    if means:
        each = (f"{number(mean, 4)} from {name}" for name, mean in means.items())
        said.append(f"Subtracted the mean: {listed(each)}.")
    if skipped:
        said.append(
            f"Not centred: {listed(skipped)}. The formula lacks a lower-order term or the "
            "intercept, so centring would change the fit."
        )
    return said or ["There is nothing to centre: no uncentred number is in a power or a product."]

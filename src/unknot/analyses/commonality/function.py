"""The unique and shared parts of R²."""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np

from unknot.analyses.commonality.pictures import share_chart
from unknot.analyses.shared.naming import Names
from unknot.analyses.shared.obtain import obtain
from unknot.analyses.shared.results import Analysis, callouts, introduction, result
from unknot.analyses.shared.shares import definition, measure_name, predictor_sets, require_shares
from unknot.collinearity.commonality import commonalities, explained_by_all, explained_by_each
from unknot.findings.case import Case
from unknot.findings.ranking import obstacles
from unknot.models.options import ModelOptions
from unknot.output.blocks import Blocks, Chart, Section
from unknot.output.tables import Column, Columns, Table
from unknot.output.words import listed, share

_MOST_DIRECT, _MOST_ITERATIVE = 12, 8
"""The most predictors for which every subset is fitted."""
_SHOWN = 15
_UNSPLIT = "With so many predictors the shared part is not split further. Join some in groups."
_UNFITTED = "A figure is missing where the fit of a subset that it rests on did not converge."


def commonality(
    data: Any,
    formula: str | None = None,
    *,
    groups: Mapping[str, Names] | None = None,
    **options: Unpack[ModelOptions],
) -> Analysis:
    """How much of R² is unique to each predictor, and how much is shared?

    R² is split into a part for each subset of the predictors: what they all explain and no other
    does. A negative part means suppression. In any but a linear model, R² is the share of
    deviance explained or, for censored times, the explained randomness. Terms in one interaction
    or polynomial count as one predictor.

    Args:
        groups: Predictors to count as one, under a name, such as size=height,weight.

    Example:
        >>> import unknot as uk
        >>> found = uk.commonality(uk.example(), "CAL_followup ~ PPD + GMP")
        >>> found.table["terms"].to_list()
        [['PPD'], ['GMP'], ['PPD', 'GMP']]
    """
    model = obtain(data, formula, options)
    require_shares(model, "Commonality analysis")
    measure = measure_name(model)
    named = predictor_sets(model, groups or {}, join_relatives=True)
    names, sets = list(named), list(named.values())
    everything, singles = 2 ** len(sets) - 1, [1 << at for at in range(len(sets))]
    whole = len(sets) <= (_MOST_ITERATIVE if model.estimator.iterative else _MOST_DIRECT)
    complements = [everything - mask for mask in singles]
    if whole:
        r2 = dict(enumerate(explained_by_all(model, sets)))
    else:
        masks = [everything, *singles, *complements]
        r2 = dict(zip(masks, explained_by_each(model, sets, masks), strict=True))
    total = r2[everything]
    univariable = np.array([r2[mask] for mask in singles])
    unique = total - np.array([r2[mask] for mask in complements])
    predictors = {"name": names, "alone": univariable, "unique": unique}
    predictors["shared"] = univariable - unique
    if whole:
        listed_masks = sorted(range(1, everything + 1), key=int.bit_count)
        parts = commonalities(np.array(list(r2.values())))[listed_masks]
    else:
        listed_masks, parts = singles, unique
    members = [[name for at, name in enumerate(names) if mask >> at & 1] for mask in listed_masks]
    with np.errstate(all="ignore"):
        table = {
            "terms": members,
            "subset_r2": np.array([r2[mask] for mask in listed_masks]),
            "commonality": parts,
            "share": parts / total,
        }
    shared = total - unique.sum()
    facts = {"r2": total, "unique": unique.sum(), "shared": shared, "all_subsets": whole}
    findings = obstacles(Case(model))

    def blocks() -> Blocks:
        verdict = f", {measure} {share(total)}, of which {share(shared)} is shared."
        columns = [Column(key, format="fraction3") for key in predictors]
        notes = [definition(model), None if whole else _UNSPLIT]
        if np.isnan(list(r2.values())).any():
            notes.append(_UNFITTED)
        return [
            introduction(model, "Commonality of", verdict),
            Table(predictors, columns, notes=notes),
            _parts(table, total, measure) if whole else None,
            callouts(findings),
        ]

    def charts() -> dict[str, Chart]:
        return share_chart(model, sets, members, parts, total)

    tables: dict[str, Columns] = {"parts": table, "predictors": predictors}
    return result("commonality", model, tables, findings, blocks, facts, charts)


def _parts(table: Columns, total: float, measure: str) -> Section:
    parts = table["commonality"]
    order = np.argsort(-np.abs(parts))[:_SHOWN].tolist()
    title = "Parts" if len(parts) <= _SHOWN else f"The {_SHOWN} largest of {len(parts):,} parts"
    shown = Table(table, ["terms", "commonality", Column("share", f"of {measure}")], rows=order)
    suppression = (
        f"The part for {listed(table['terms'][parts.argmin()])} is negative. That is not an error, "
        "but a sign of suppression: a predictor can explain more beside another, which removes "
        "irrelevant variation from it."
    )
    return Section("parts", title, [shown, suppression if parts.min() < -0.005 * total else None])

"""The unique and shared parts of R²."""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np

from unknot.analyses.commonality.pictures import share_chart
from unknot.analyses.shared.naming import Names, terms_named
from unknot.analyses.shared.obtain import obtain
from unknot.analyses.shared.results import Analysis, callouts, introduction, result
from unknot.collinearity.commonality import commonalities, explained
from unknot.collinearity.grouping import connected
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.ranking import obstacles
from unknot.models.model import Model, Need
from unknot.models.spec import ModelOptions
from unknot.output.blocks import Block, Chart, Heading, Text, pick
from unknot.output.old_table import OldTable
from unknot.output.tables import Columns
from unknot.output.words import listed, share

_MOST_LINEAR, _MOST_GENERALIZED = 12, 8
"""The most predictors for which every subset is fitted."""
_SHOWN = 15


def commonality(
    data: Any,
    formula: str | None = None,
    *,
    groups: Mapping[str, Names] | None = None,
    **options: Unpack[ModelOptions],
) -> Analysis:
    """How much of R² belongs to each predictor alone, and how much is shared?

    R² is split into a part for each subset of the predictors: what they all explain and no other
    does. A negative part means suppression. In a logistic or Poisson model, R² is the share of
    deviance explained. Terms in one interaction or polynomial count as one predictor.

    Args:
        groups: Predictors to count as one, under a name, such as size=height,weight.

    Example:
        >>> import unknot as uk
        >>> found = uk.commonality(uk.example(), "CAL_followup ~ PPD + GMP")
        >>> found.table["terms"].to_list()
        [['PPD'], ['GMP'], ['PPD', 'GMP']]
    """
    model = obtain(data, formula, options)
    model.require("Commonality analysis", Need.OUTCOME)
    if not model.design.formula.intercept:
        raise InputError("R² can be split only in a model with an intercept. Remove the '- 1'.")
    if not isinstance(groups, Mapping | None):
        raise InputError('groups gives each group a name, as in {"size": ["height", "weight"]}.')
    named = _sets(model, groups or {})
    names, sets = list(named), list(named.values())
    everything, singles = 2 ** len(sets) - 1, [1 << at for at in range(len(sets))]
    whole = len(sets) <= (_MOST_GENERALIZED if model.generalized else _MOST_LINEAR)
    masks = (
        range(everything + 1)
        if whole
        else {everything, *singles, *(everything - each for each in singles)}
    )
    r2 = {mask: explained(model, sets, mask) if mask else 0.0 for mask in masks}
    total = r2[everything]
    alone = np.array([r2[mask] for mask in singles])
    unique = np.array([total - r2[everything - mask] for mask in singles])
    predictors = {"name": names, "alone": alone, "unique": unique, "shared": alone - unique}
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
    facts = {
        "r2": total,
        "unique": unique.sum(),
        "shared": total - unique.sum(),
        "all_subsets": whole,
    }
    findings = obstacles(Case(model))

    def blocks() -> list[Block]:
        kind = "deviance explained" if model.generalized else "R²"
        verdict = f", {kind} {share(total)}, of which {share(facts['shared'])} is shared."
        said = [*introduction(model, "Commonality of", verdict)]
        said.append(OldTable(predictors, styles=dict.fromkeys(list(predictors)[1:], "commonality")))
        if not whole:
            advice = (
                "With so many predictors the shared part is not split further. Join some in groups."
            )
            said.append(Text(advice, quiet=True))
        return said + (_parts(table, total) if whole else []) + callouts(findings)

    def charts() -> dict[str, Chart]:
        return share_chart(model, sets, members, parts, total)

    tables: dict[str, Columns] = {"parts": table, "predictors": predictors}
    return result("commonality", model, tables, findings, blocks, facts, charts)


def _sets(model: Model, groups: Mapping[str, Names]) -> dict[str, list[int]]:
    """Relatives stay together, since a product without its parts depends on where zero is."""
    design = model.design
    given = {
        str(name): terms_named(model, members, f"part of '{name}'")
        for name, members in groups.items()
    }
    related = ([term, *design.hierarchy.higher.get(term, ())] for term in range(len(design.spans)))
    sets = {}
    for terms in sorted(connected([*related, *filter(None, given.values())]), key=min):
        titles = [name for name, members in given.items() if terms.intersection(members)]
        if len(titles) > 1:
            raise InputError(
                f"The groups {listed(titles)} share a term or an interaction. Join them."
            )
        mains = [
            design.labels[term] for term in sorted(terms) if term not in design.hierarchy.lower
        ]
        title = titles[0] if titles else " * ".join(mains)
        if title in sets:
            raise InputError(f"'{title}' names both a group and a predictor outside it. Rename it.")
        sets[title] = sorted(terms)
    return sets


def _parts(table: Columns, total: float) -> list[Block]:
    parts = table["commonality"]
    order = np.argsort(-np.abs(parts))[:_SHOWN].tolist()
    title = "Parts" if len(parts) <= _SHOWN else f"The {_SHOWN} largest of {len(parts):,} parts"
    said: list[Block] = [
        Heading(title),
        OldTable(pick(table, ["terms", "commonality", "share"], order)),
    ]
    if parts.min() < -0.005 * total:
        said.append(
            Text(
                f"The part for {listed(table['terms'][parts.argmin()])} is negative. That is "
                "suppression, not an error: one of them removes irrelevant variation from another, "
                "so they explain more together than the sum of what they explain apart."
            )
        )
    return said

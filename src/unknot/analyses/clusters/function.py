"""Variables that measure much the same thing."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Unpack

import numpy as np

from unknot import limits
from unknot.analyses.clusters.pictures import tree_chart
from unknot.analyses.clusters.text import cluster_blocks
from unknot.analyses.shared.obtain import obtain
from unknot.analyses.shared.results import Analysis, columns_of, result
from unknot.analyses.shared.shares import distinct_labels
from unknot.collinearity.clusters import (
    Cluster,
    cluster_tree,
    clusters_after,
    joins_above,
    similarities,
)
from unknot.collinearity.cosines import centred_cosines
from unknot.data.variables import Array
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.catalogue import CONSTANT, DEPENDENCY, MISSING_ROWS, SATURATED
from unknot.findings.ranking import findings_of
from unknot.models.options import ModelOptions
from unknot.output.tables import Columns

_USUAL_CUT = 0.5
"""The similarity at which two variables give each other a VIF of 2."""


def clusters(
    data: Any,
    formula: str | None = None,
    *,
    min_similarity: float | None = None,
    count: int | None = None,
    **options: Unpack[ModelOptions],
) -> Analysis:
    """Which variables measure much the same thing, and which one could stand for each group?

    The similarity of two numbers is r², of a number and a factor eta², and of two factors their
    first canonical correlation, squared. The two clusters with the highest mean similarity are
    joined, again and again. A cluster's representative is the member most like the others. The
    outcome, interactions and powers take no part.

    Args:
        min_similarity: Stop joining clusters below this mean similarity; 0.5 by default.
        count: Stop at this many clusters instead.

    Example:
        >>> import unknot as uk
        >>> found = uk.clusters(uk.example(), "~ plaque + bleeding + age")
        >>> found.table["cluster"].to_list()
        [1, 1, 2]
    """
    if count is not None and min_similarity is not None:
        raise InputError("Give min_similarity or count, not both.")
    if min_similarity is not None and not 0 <= min_similarity <= 1:
        raise InputError(f"min_similarity must be from 0 to 1, not {min_similarity!r}.")
    model = obtain(data, formula, options)
    design = model.design
    terms = [term for term in range(len(design.spans)) if term not in design.hierarchy.lower]
    if count is not None and not 1 <= count <= len(terms):
        raise InputError(
            f"count must be from 1 to {len(terms):,}, the number of variables, not {count!r}."
        )
    purpose = f"Clustering {len(terms):,} variables"
    limits.require_memory(5 * len(design.columns) ** 2, purpose, "Name fewer.")
    similarity = similarities(centred_cosines(model.base), [design.spans[term] for term in terms])
    tree = cluster_tree(similarity)
    if count is None:
        min_similarity = _USUAL_CUT if min_similarity is None else min_similarity
        joins = joins_above(tree, min_similarity)
    else:
        joins = tree[: len(terms) - count]
    found = sorted(clusters_after(similarity, joins), key=lambda each: -len(each.members))
    every_label = distinct_labels(design)
    labels = [every_label[term] for term in terms]
    tables = {
        "clusters": _variables(labels, similarity, found),
        "summary": _summary(labels, similarity, found),
    }
    facts = {
        "n_clusters": len(found),
        "min_similarity": min_similarity,
        "representatives": tables["summary"]["represented_by"],
        "left_out": [design.labels[term] for term in sorted(design.hierarchy.lower)],
    }
    findings = findings_of(Case(model), SATURATED, CONSTANT, DEPENDENCY, MISSING_ROWS)
    blocks = partial(cluster_blocks, model, tables, facts, findings)
    charts = partial(tree_chart, labels, tree, found, min_similarity)
    return result("clusters", model, tables, findings, blocks, facts, charts)


def _variables(labels: Sequence[str], similarity: Array, found: Sequence[Cluster]) -> Columns:
    """A row for each variable, in the order given."""
    homes, leads = np.empty((2, len(labels)), int)
    for number, (members, representative) in enumerate(found, 1):
        homes[members], leads[members] = number, representative
    places = np.arange(len(labels))
    outside = np.where(homes[:, None] == homes, -1, similarity)
    nearest = outside.round(9).argmax(axis=1)
    has_others = len(found) > 1
    return {
        "variable": list(labels),
        "cluster": homes,
        "representative": leads == places,
        "similarity": similarity[places, leads],
        "nearest_outside": [labels[at] if has_others else None for at in nearest],
        "outside_similarity": np.where(has_others, outside[places, nearest], np.nan),
    }


def _summary(labels: Sequence[str], similarity: Array, found: Sequence[Cluster]) -> Columns:
    rows = []
    for number, (members, representative) in enumerate(found, 1):
        pairs = similarity[np.ix_(members, members)][np.triu_indices(len(members), 1)]
        rows.append(
            {
                "cluster": number,
                "size": len(members),
                "represented_by": labels[representative],
                "variables": [labels[at] for at in members],
                "mean_similarity": pairs.mean() if len(pairs) else np.nan,
            }
        )
    return columns_of(rows)

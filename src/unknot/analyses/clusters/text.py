"""The clusters of variables, as a table and in words."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from unknot.analyses.shared.changes import MOST_SHOWN
from unknot.analyses.shared.results import callouts, introduction
from unknot.audience import advice
from unknot.models.model import Model
from unknot.output.blocks import Blocks, Section, quiet
from unknot.output.finding import Finding
from unknot.output.tables import Column, Columns, Table
from unknot.output.words import counted, listed, plain, share

_MEANING = (
    "A representative is the member most like the others, or the first of a pair. It need not be "
    "the best predictor: if another is easier to measure or to explain, use that instead."
)
_PAIRS_ONLY = (
    "Only pairs are compared, so a total and its many parts can be in different clusters. vif and "
    "check find such relations."
)


def cluster_blocks(
    model: Model,
    tables: Mapping[str, Columns],
    facts: Mapping[str, Any],
    findings: Sequence[Finding],
) -> Blocks:
    summary, variables = tables["summary"], tables["clusters"]
    subject = f"Clustering {counted(len(variables['variable']), 'variable')}"
    opening = introduction(model, "", f", {counted(facts['n_clusters'], 'cluster')}.", subject)
    sizes = np.array(summary["size"])
    body: list[Table | str | None] = []
    if sizes.max() > 1:
        alone = [summary["represented_by"][at] for at in np.flatnonzero(sizes == 1)]
        body.append(_table(summary, np.flatnonzero(sizes > 1).tolist()))
        body.append(f"Each in a cluster of its own: {listed(alone, most=20)}." if alone else None)
        body.append(_MEANING)
    elif len(sizes) > 1:
        at = variables["outside_similarity"].argmax()
        body.append(
            f"No variables are joined. The most alike are {variables['variable'][at]} and "
            f"{variables['nearest_outside'][at]}, with a similarity of "
            f"{share(variables['outside_similarity'][at])}."
        )
    remarks = quiet(_method(model, facts), _left_out(facts["left_out"]), _PAIRS_ONLY)
    return [opening, Section("clusters", "", [*body, remarks]), callouts(findings)]


def _table(summary: Columns, rows: list[int]) -> Table:
    others = [
        listed([name for name in members if name != lead], most=20)
        for members, lead in zip(summary["variables"], summary["represented_by"], strict=True)
    ]
    columns = [
        Column("cluster", format="count"),
        Column("represented_by", "representative", "text"),
        Column("mean_similarity", "mean similarity", "fraction"),
        Column("others", "other members", "text"),
    ]
    return Table({**summary, "others": others}, columns, rows=rows, most=MOST_SHOWN)


def _method(model: Model, facts: Mapping[str, Any]) -> str:
    said = "Similarity is r²"
    if model.design.factors or model.design.df.max() > 1:
        said += " or, with a factor or a curve, the first canonical correlation, squared"
    if model.design.absorbed:
        said += ", within the fixed effects"
    if (least := facts["min_similarity"]) is None:
        return f"{said}. The most alike clusters are joined until the count is reached."
    options = advice("min_similarity or count", plain="“Least similarity” or “Number of clusters”")
    return (
        f"{said}. Clusters are joined if they average {plain(least)} or more; {options} moves "
        "that cut."
    )


def _left_out(labels: Sequence[str]) -> str | None:
    return f"Interactions and powers are left out: {listed(labels)}." if labels else None

"""Pictures of a diagnosis: the collinear groups, the estimates, and a joint confidence region."""

from collections.abc import Sequence
from itertools import chain, pairwise
from typing import TYPE_CHECKING

import numpy as np

from unknot.analyses.check.text import crude_by_column
from unknot.analyses.shared.forest import Series, forest, interval_name
from unknot.collinearity.grouping import connected
from unknot.diagnostics.plot_summaries import joint_region
from unknot.findings.case import Case
from unknot.findings.places import label_at
from unknot.inference.kinds import infer
from unknot.models.model import Need
from unknot.output.blocks import Chart
from unknot.output.finding import Finding
from unknot.output.words import counted, exact_percent, listed, share

if TYPE_CHECKING:
    from matplotlib.figure import Figure


_MOST_ROWS = 30


def _groups(case: Case, findings: Sequence[Finding], codes: Sequence[str]) -> list[list[int]]:
    """The terms of each finding of some kinds."""
    places = {name: at for at, name in enumerate(case.design.names)}
    exact = np.isinf(case.inflation.vif)

    def terms(finding: Finding) -> list[list[int]]:
        if finding.code == "overlap":
            groups = [finding.evidence["terms"], *finding.evidence.get("other_groups", ())]
            return [[places[name] for name in each] for each in groups]
        named = set(finding.variables)
        held = [at for at in places.values() if named.issuperset(case.design.term_variables[at])]
        return [[at for at in held if exact[at] or finding.code != "dependency"]]

    found = (group for each in findings if each.code in codes for group in terms(each))
    return [each for each in found if len(each) > 1]


def group_chart(case: Case, findings: Sequence[Finding]) -> dict[str, Chart]:
    formulas = _groups(case, findings, ["dependency", "broken_identity"])
    overlaps = _groups(case, findings, ["overlap"])
    vifs, labels = case.inflation.worst, case.design.labels
    joined = connected(formulas + overlaps)
    groups = [sorted(each, key=lambda term: (-vifs[term], term)) for each in joined]
    if not groups:
        return {}
    groups.sort(key=lambda group: -vifs[group[0]])

    def draw() -> "Figure":
        from unknot.output.charts.links import Link, arcs

        shown = [group[: max(_MOST_ROWS // len(groups), 6)] for group in groups]
        shown = shown[: np.searchsorted(np.cumsum(list(map(len, shown))), _MOST_ROWS, "right")]
        rows = {term: at for at, term in enumerate(chain(*shown))}
        edges = _edges(case, list(rows), formulas, {*chain(*overlaps)})
        links = [Link(rows[one], rows[other], *how) for (one, other), how in edges.items()]
        note = (
            "Each band is a group. An arc joins a term to one that accounts for its inflation, "
            "and is thicker the more they are correlated. VIFs are after any centring"
        )
        note += ", for a term's worst contrast." if case.design.df[list(rows)].max() > 1 else "."
        if not case.model.base.constant:
            note += " With no intercept, VIFs and correlations are uncentred."
        if len(rows) < (total := sum(map(len, groups))):
            note += f" Shown: {len(rows)} of {total:,} terms, "
            note += f"in {len(shown)} of {counted(len(groups), 'group')}."
        return arcs([[(labels[at], vifs[at]) for at in group] for group in shown], links, note)

    named = "; ".join(listed((labels[term] for term in group), most=6) for group in groups[:4])
    description = f"Map of {counted(len(groups), 'group')} of collinear terms: {named}"
    description += "; and others." if len(groups) > 4 else "."
    return {"tangles": Chart("Which terms are collinear with which", description, draw)}


def _edges(
    case: Case, terms: list[int], formulas: list[list[int]], overlapping: set[int]
) -> dict[tuple[int, int], tuple[str, float]]:
    """The kind and the strength of each link. The terms of a formula are joined in a chain."""
    edges = {}
    for term in overlapping.intersection(terms):
        for other in {*terms} & {*case.explainers(term)}:
            near = case.attribution.closeness(term, other)
            signed = case.design.df[[term, other]].max() == 1 and case.model.base.constant
            kind = "unsigned" if not signed else "negative" if near < 0 else "positive"
            edges[min(term, other), max(term, other)] = kind, abs(near)
    for group in formulas:
        for pair in pairwise(term for term in terms if term in group):
            edges[min(pair), max(pair)] = "formula", 0.8
    return edges


def forest_chart(case: Case) -> dict[str, Chart]:
    if not case.model.has(Need.ESTIMATES):
        return {}
    adjusted = Series("adjusted", case.model)
    if not case.crude or len(case.design.spans) == 1:
        return forest("Estimates", [adjusted])
    crude = Series("crude", case.model, crude_by_column(case))
    return forest("Crude and adjusted estimates", [crude, adjusted])


def ellipse_chart(case: Case, findings: Sequence[Finding]) -> dict[str, Chart]:
    """Of the first group that has two slopes, the two whose estimates are most correlated.

    Of several equations, it is in the first.
    """
    model, design = case.equations[0].model, case.design
    if not (model.has(Need.ESTIMATES) and (inference := infer(model)).df):
        return {}
    table = inference.coefficients
    known = table["std_error"][design.firsts] > 0
    groups = _groups(case, findings, ["overlap"])
    slopes = ([term for term in each if case.is_slope(term) and known[term]] for each in groups)
    if not (terms := next((each for each in slopes if len(each) > 1), None)):
        return {}
    columns = design.firsts[terms[:_MOST_ROWS]]
    chosen = np.eye(len(design.columns))[columns]
    factor = inference.covariance_factor(design.centring.to_working_weights(chosen))
    unit = factor / table["std_error"][columns, None]
    related = np.triu(unit @ unit.T, 1)
    pair = list(divmod(int(np.abs(related).argmax()), len(columns)))
    labels = [label_at(model, at) for at in columns[pair]]
    said = f"The two estimates have a correlation of {share(related[pair[0], pair[1]])}."
    region = f"{exact_percent(inference.level)} joint confidence ellipse"

    def draw() -> "Figure":
        from unknot.output.charts.forest import ellipse

        intervals = np.array([table[k][columns[pair]] for k in ("estimate", "ci_low", "ci_high")])
        outline = joint_region(intervals[0], factor[pair], inference.df, inference.level)
        scale = model.family.scale
        kind = f"Log {scale.name}" if scale.is_ratio else "Coefficient"
        basis = "Wald's approximation" if inference.profile else "from the same errors"
        note = f"Lines are {interval_name(model)}. The {region} is {basis}. {said}"
        return ellipse([f"{kind} of {label}" for label in labels], outline, intervals.T, note)

    description = f"The {region} of {listed(labels)}. {said}"
    return {"ellipse": Chart("Joint confidence region", description, draw)}

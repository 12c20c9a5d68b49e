"""Pictures of overlap: VIFs, tangles, a joint confidence region, and Belsley's table."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from unknot.diagnose.condition import Condition
from unknot.diagnose.outlines import joint_region
from unknot.findings.case import Case
from unknot.findings.grouping import connected
from unknot.models.inference import dispersion, test_df
from unknot.models.model import Model
from unknot.output.blocks import Chart
from unknot.output.finding import Finding
from unknot.output.words import counted, listed, number, plain, share

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_ROWS = 30
_MOST_DIMENSIONS = 5
_HIGH_INDEX = 30
_FORMULAS = ("dependency", "broken_identity")


def vif_chart(case: Case) -> dict[str, Chart]:
    labels, measured = case.design.labels, case.inflation
    vifs, lines = measured.vif, (case.limits.vif, case.limits.serious_vif)
    if np.isnan(vifs).all():
        return {}
    order = np.argsort(-vifs, kind="stable")[:_MOST_ROWS]
    differs = not np.allclose(measured.essential, vifs, 1e-6, equal_nan=True)
    notes = ["Dashed lines are rules of thumb; no line makes a model safe or unsafe."]
    notes += ["A diamond is the essential VIF, which no centring or reference changes."] * differs
    notes += ["A hatched bar is an exact dependency."] * bool(np.isinf(vifs).any())
    notes += ["For a term of several columns, VIF is GVIF^(1/df)."] * bool(measured.df.max() > 1)
    if len(order) < len(vifs):
        notes.append(f"These are the {len(order)} largest of {len(vifs):,} terms.")

    def draw() -> "Figure":
        from unknot.charts.bars import vif_bars

        essential = measured.essential[order] if differs else None
        names = [labels[at] for at in order]
        return vif_bars(names, vifs[order], essential, lines, " ".join(notes))

    description = (
        f"Bars of the VIFs of {counted(len(vifs), 'term')}, with {(vifs >= lines[0]).sum():,} at "
        f"or above {plain(lines[0])}. The largest, for {labels[order[0]]}, is "
        f"{number(vifs[order[0]])}."
    )
    return {"vif": Chart("Variance inflation", description, draw)}


def _groups(case: Case, findings: Sequence[Finding], codes: Sequence[str]) -> list[list[int]]:
    """The terms of each finding of some kinds."""
    places = {term.name: at for at, term in enumerate(case.design.formula.terms)}
    exact = np.isinf(case.inflation.vif)

    def terms(finding: Finding) -> list[int]:
        if finding.code == "overlap":
            return [places[name] for name in finding.evidence["terms"]]
        held = [
            at
            for at in places.values()
            if {*case.design.variables_of([at])} <= {*finding.variables}
        ]
        return [at for at in held if exact[at] or finding.code != "dependency"]

    found = (terms(each) for each in findings if each.code in codes)
    return [each for each in found if len(each) > 1]


def tangle_chart(case: Case, findings: Sequence[Finding]) -> dict[str, Chart]:
    formulas, overlaps = _groups(case, findings, _FORMULAS), _groups(case, findings, ["overlap"])
    vifs, labels = case.inflation.worst, case.design.labels
    groups = [
        sorted(each, key=lambda term: (-vifs[term], term))
        for each in connected(formulas + overlaps)
    ]
    if not groups:
        return {}

    def draw() -> "Figure":
        from unknot.charts.links import Link, arcs

        each = max(_MOST_ROWS // len(groups), 6)
        shown = [group[:each] for group in groups]
        shown = shown[: np.searchsorted(np.cumsum(list(map(len, shown))), _MOST_ROWS, "right")]
        rows = {term: at for at, term in enumerate(term for group in shown for term in group)}
        links = {}
        for term in rows.keys() & {term for group in overlaps for term in group}:
            for other in rows.keys() & case.explainers(term):
                near = case.tangles.closeness(term, other)
                links[frozenset((term, other))] = Link(
                    rows[term], rows[other], int(near < 0), abs(near)
                )
        for group in formulas:
            tied = [term for term in group if term in rows]
            links |= {
                frozenset((tied[-1], t)): Link(rows[tied[-1]], rows[t], 2, 0.8) for t in tied[:-1]
            }
        note = (
            "Each band is a group. An arc joins a term to one that accounts for its inflation, "
            "and is thicker the more they are correlated. A term of several columns has no "
            "direction, and its VIF is that of its worst contrast."
        )
        if len(rows) < (total := sum(map(len, groups))):
            note += f" Shown: {len(rows)} of {total:,} terms, in {len(shown)} of {counted(len(groups), 'group')}."
        members = [[(labels[term], vifs[term]) for term in group] for group in shown]
        return arcs(members, list(links.values()), note)

    named = "; ".join(listed((labels[term] for term in group), most=6) for group in groups[:4])
    description = f"Map of {counted(len(groups), 'group')} of tangled terms: {named}"
    description += "; and others." if len(groups) > 4 else "."
    return {"tangles": Chart("Which terms are tangled with which", description, draw)}


def ellipse_chart(case: Case, findings: Sequence[Finding]) -> dict[str, Chart]:
    """Of the first group that has two slopes, the two whose estimates are most correlated."""
    model, design = case.model, case.design
    if not model.has_effects:
        return {}
    table = case.coefficients
    known = table["std_error"][design.firsts] > 0
    groups = _groups(case, findings, ["overlap"])
    slopes = ([term for term in each if case.is_slope(term) and known[term]] for each in groups)
    if not (terms := next((each for each in slopes if len(each) > 1), None)):
        return {}
    columns = design.firsts[terms[:_MOST_ROWS]]
    spread = model.fit.spread[columns] * np.sqrt(dispersion(model))
    unit = spread / table["std_error"][columns, None]
    related = np.triu(unit @ unit.T, 1)
    pair = list(divmod(int(np.abs(related).argmax()), len(columns)))
    labels = [design.columns[at].label for at in columns[pair]]
    said = f"The two estimates have a correlation of {share(related[pair[0], pair[1]])}."

    def draw() -> "Figure":
        from unknot.charts.forest import ellipse

        intervals = np.array([table[k][columns[pair]] for k in ("estimate", "ci_low", "ci_high")])
        outline = joint_region(intervals[0], spread[pair], test_df(model))
        kind = f"Log {case.effect_name}" if model.generalized else "Coefficient"
        note = f"All at 95%. {said} The data say least along the length of the ellipse."
        return ellipse([f"{kind} of {label}" for label in labels], outline, intervals.T, note)

    description = f"The 95% joint confidence ellipse of {listed(labels)}. {said}"
    return {"ellipse": Chart("Joint confidence region", description, draw)}


def belsley_chart(model: Model, views: Mapping[str, Condition]) -> dict[str, Chart]:
    if not (views := {title: view for title, view in views.items() if len(view.columns)}):
        return {}
    columns = model.design.columns

    def draw() -> "Figure":
        from unknot.charts.matrices import Dimensions, proportions

        shares = [
            np.full((len(columns), _MOST_DIMENSIONS), np.nan)[:, : len(v.indices)]
            for v in views.values()
        ]
        for table, view in zip(shares, views.values(), strict=True):
            table[view.columns] = view.proportions[-_MOST_DIMENSIONS:].T
        largest = np.fmax.reduce(np.hstack(shares), axis=1)
        known = np.count_nonzero(~np.isnan(largest))
        rows = np.sort(np.argsort(-largest)[: min(known, _MOST_ROWS)])
        note = (
            "Each cell is the share of a coefficient's variance in one dimension, headed by its "
            f"condition index. Indices above {_HIGH_INDEX} are boxed: two or more dark cells "
            "under one mark a near-dependency. Means far from zero raise uncentred indices."
        )
        if known > _MOST_DIMENSIONS:
            note += f" The {_MOST_DIMENSIONS} weakest dimensions are shown"
            note += (
                f", and the {len(rows)} of {known:,} columns most in them."
                if known > len(rows)
                else "."
            )
        drawn = [
            Dimensions(title, view.indices[-_MOST_DIMENSIONS:], table[rows])
            for (title, view), table in zip(views.items(), shares, strict=True)
        ]
        return proportions([columns[at].label for at in rows], drawn, _HIGH_INDEX, note)

    said = ["Belsley's variance proportions as shaded cells."]
    for title, view in views.items():
        held = [columns[at].label for at in view.columns[view.proportions[-1] > 0.5]]
        holds = f", and holds over half the variance of {listed(held, most=6)}" * bool(held)
        said.append(f"{title}, the largest condition index is {number(view.indices[-1])}{holds}.")
    return {"belsley": Chart("Condition indices and variance proportions", " ".join(said), draw)}

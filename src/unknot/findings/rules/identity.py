"""A formula among the predictors: broken by a few rows, or one that the rank does not reveal.

Formulas are found by trimmed regression on a sample, on the raw and the log scale, and confirmed on
every row.
"""

from dataclasses import dataclass, replace

import numpy as np

from unknot.collinearity.compositions import Parts, parts_with
from unknot.collinearity.identities.identity import Breaks, Identity, breaks
from unknot.collinearity.identities.search import search
from unknot.collinearity.levels import is_binary
from unknot.collinearity.numeric_terms import numeric_terms
from unknot.collinearity.vif import Inflation, inflation
from unknot.findings.actions import fit_without
from unknot.findings.case import Case
from unknot.findings.evidence import NO_CLAIM, Earlier, Evidence, NotChecked, Sign
from unknot.findings.rules.dependency import Dependency
from unknot.formula.syntax import Name
from unknot.models.model import Need
from unknot.models.rows import leaving_out, ranges
from unknot.models.samples import numeric_predictors, sample_of
from unknot.models.submodels import submodel
from unknot.output.words import listed

_LEADS = 10
_TOLD_TO_PREDICT = 2
_BY_ROUNDING = 1e6
"""A VIF."""
_NEAR_MISS = 10
_NEARLY_EXACT = 100
"""Our choice: the VIF from which the separate slopes of parts rest on little but error."""


@dataclass(frozen=True)
class BrokenIdentity(Evidence):
    identity: Identity
    breaks: Breaks
    vif: float
    vif_without_rows: float
    hides_dependency: bool


@dataclass(frozen=True)
class HiddenIdentity(Evidence):
    """A product, or a sum that only rounding keeps from being exact."""

    identity: Identity
    vif: float


@dataclass(frozen=True)
class Composition(Evidence):
    """Parts whose sum is nearly constant."""

    parts: Parts
    vif: float
    reference: int | None
    """The largest part that may be left out."""
    vif_after: float


def find(case: Case, earlier: Earlier) -> list[Evidence]:
    stored = dict(case.design.formula.stored)
    names = [name for name in numeric_predictors(case.model) if Name(name) not in stored]
    if len(names) < 2:
        return []
    known = [set(each.variables) for each in earlier if isinstance(each, Dependency)]
    broken_ones: list[BrokenIdentity] = []
    hidden: list[HiddenIdentity] = []
    searched = list(search(names, sample_of(case.model, names), case.limits.identity_r2))
    for fitted in filter(None, searched):
        if any(members.issuperset(fitted.variables) for members in known):
            continue
        identity, broken = fitted, breaks(case.model, fitted)
        if broken.count and fitted.exact and not _stand_out(case, fitted, broken):
            # Rounding along the way makes near misses, which must not hide the gross ones.
            steps = {name: _NEAR_MISS * step for name, step in fitted.steps.items()}
            identity = replace(fitted, steps=steps, exact=False)
            broken = breaks(case.model, identity)
        if broken.count and _stand_out(case, fitted, broken):
            broken_ones.append(_broken(case, identity, broken))
        elif (identity.exact and not broken.count) or _all_but_holds(case, fitted):
            hidden += _hidden(case, identity)
        else:
            continue
        known.append(set(identity.variables))
    wholes = _compositions(case, {name for each in broken_ones for name in each.variables})
    parts = {name for each in wholes for name in each.variables}
    hidden = [each for each in hidden if each.identity.product or not parts >= {*each.variables}]
    more = hidden[_TOLD_TO_PREDICT:] if case.goal == "predict" else []
    found: list[Evidence] = [*broken_ones, *(each for each in hidden if each not in more), *wholes]
    if more:
        subjects = listed((each.identity.subject for each in more), most=4)
        found.append(Sign("more predictors that are computed from others", subjects))
    if None in searched:
        found.append(NotChecked("some formulas", "as too many predictors are nearly dependent"))
    elif (case.base_inflation.worst >= case.limits.vif).any():
        found.append(NO_CLAIM)  # It may be a formula of another kind.
    return found


def _compositions(case: Case, taken: set[str]) -> list[Composition]:
    """Dummies add up to nearly 1 as well, which is a matter of coding."""
    design, base, vifs = case.design, case.model.base, case.base_inflation.vif
    inflated = np.isfinite(vifs) & (vifs >= case.limits.vif)
    if not (inflated.any() and design.formula.intercept):
        return []
    nodes = numeric_terms(case.model, np.flatnonzero(np.isfinite(vifs)).tolist())
    terms = [
        at
        for at, node in nodes.items()
        if isinstance(node, Name) and node.name not in taken
        if at not in design.hierarchy.lower and not is_binary(base, at)
    ]
    found = []
    for lead in sorted((at for at in terms if inflated[at]), key=lambda at: -vifs[at])[:_LEADS]:
        if lead in terms and (parts := parts_with(base, lead, terms, case.limits.vif)):
            if ranges(case.model, [nodes[at] for at in parts.terms]).min() >= 0:
                found.append(_composition(case, parts))
            terms = [at for at in terms if at not in parts.terms]
    return found


def _composition(case: Case, parts: Parts) -> Composition:
    design, terms, root = case.design, parts.terms, case.model.base.root
    spare = [at for at in case.droppable(terms) if at not in design.hierarchy.higher]
    reference = max(spare, key=lambda at: abs(root[0, design.firsts[at]]), default=None)
    after = np.nan
    if reference is not None and case.model.has(Need.SUBMODELS):
        kept = [at for at in range(len(design.spans)) if at != reference]
        rest = [kept.index(at) for at in terms if at != reference]
        after = _largest(inflation(submodel(case.model, kept).geometry), rest)
    vif, names = _largest(case.inflation, terms), design.variables_of(terms)
    severity = case.severity(terms, "serious" if vif >= _NEARLY_EXACT else "caution")
    return Composition(
        parts, vif, reference, after, severity=severity, variables=names, explains=names
    )


def _all_but_holds(case: Case, identity: Identity) -> bool:
    """Whether rows miss it by so little that its members are told apart by rounding alone."""
    vifs = case.base_inflation.worst[case.design.terms_with(identity.variables)]
    return identity.exact and not identity.product and bool(vifs.min() >= _BY_ROUNDING)


def _stand_out(case: Case, identity: Identity, broken: Breaks) -> bool:
    """Many rows that only just miss mean that the formula is wrong, not the rows."""
    typical = np.quantile(broken.misses, 0.5 if identity.exact else 0)
    return bool(broken.are_few(case.model.n) and typical > 2)


def _largest(measured: Inflation, terms: list[int]) -> float:
    return float(np.fmax.reduce(measured.worst[terms]))


def _broken(case: Case, identity: Identity, broken: Breaks) -> BrokenIdentity:
    terms = case.design.terms_with(identity.variables)
    rows = broken.rows.tolist()
    vif = _largest(case.inflation, terms)
    without = np.nan
    if broken.count == len(rows) and (refitted := leaving_out(case.model, rows)):
        without = _largest(inflation(refitted.geometry), terms)
    return BrokenIdentity(
        identity,
        broken,
        vif,
        without,
        hides_dependency=without >= case.limits.vif_change * vif,
        severity="caution" if case.severity(terms, "serious") == "note" else "serious",
        variables=identity.variables,
        explains=identity.variables,
        rows=rows,
    )


def _hidden(case: Case, identity: Identity) -> list[HiddenIdentity]:
    terms = case.design.terms_with(identity.variables)
    vif = _largest(case.inflation, terms)
    if identity.is_linear and vif < case.limits.vif:
        return []  # The model takes other functions of them, which are not tied.
    severity = case.severity(terms, "serious" if identity.is_linear else "caution")
    if identity.is_polynomial and len(identity.weights) == 1:
        severity = "note"
    names = identity.variables
    # Beside estimates that are noise, nothing else can be judged.
    spare = spare_variable(case, identity) if severity == "serious" else None
    refit = fit_without(case, case.design.terms_with([spare])) if spare else None
    return [
        HiddenIdentity(
            identity, vif, severity=severity, variables=names, explains=names, refit=refit
        )
    ]


def spare_variable(case: Case, identity: Identity) -> str | None:
    """The one to leave out. One that has no power or interaction goes first."""
    choices = {name: case.design.terms_with([name]) for name in identity.variables}
    spare = [name for name, terms in choices.items() if terms == case.droppable(terms)]
    higher = case.design.hierarchy.with_higher
    return min(spare, key=lambda name: len(higher(choices[name])), default=None)

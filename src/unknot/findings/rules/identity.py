"""A formula among the predictors: broken by a few rows, or one that the rank does not reveal."""

from dataclasses import dataclass

import numpy as np

from unknot.collinearity.identities.identity import Breaks, Identity, breaks
from unknot.collinearity.identities.search import search
from unknot.collinearity.vif import Inflation, inflation
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence
from unknot.findings.rules.dependency import Dependency
from unknot.formula.syntax import Name
from unknot.models.rows import leaving_out
from unknot.models.samples import numeric_predictors, sample_of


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


def find(case: Case, earlier: Earlier) -> list[BrokenIdentity | HiddenIdentity]:
    stored = dict(case.design.formula.stored)
    names = [name for name in numeric_predictors(case.model) if Name(name) not in stored]
    if len(names) < 2:
        return []
    known = [set(each.variables) for each in earlier if isinstance(each, Dependency)]
    found: list[BrokenIdentity | HiddenIdentity] = []
    for identity in search(names, sample_of(case.model, names), case.limits.identity_r2):
        if any(members.issuperset(identity.variables) for members in known):
            continue
        broken = breaks(case.model, identity)
        if broken.count and broken.are_few(case.model.n) and _stand_out(identity, broken):
            found.append(_broken(case, identity, broken))
        elif identity.exact and not broken.count:
            found += _hidden(case, identity)
        else:
            continue
        known.append(set(identity.variables))
    return found


def _stand_out(identity: Identity, broken: Breaks) -> bool:
    """Many rows that only just miss mean that the formula is wrong, not the rows."""
    return bool(np.quantile(broken.misses, 0.5 if identity.exact else 0) > 2)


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
        severity="serious",
        variables=identity.variables,
        explains=identity.variables,
        rows=rows,
    )


def _hidden(case: Case, identity: Identity) -> list[HiddenIdentity]:
    terms = case.design.terms_with(identity.variables)
    vif = _largest(case.inflation, terms)
    if not identity.product and vif < case.limits.vif:
        return []  # The model takes other functions of them, which are not tied.
    severity = case.severity(terms, "caution" if identity.product else "serious")
    if identity.is_polynomial and len(identity.weights) == 1:
        severity = "note"
    names = identity.variables
    return [HiddenIdentity(identity, vif, severity=severity, variables=names, explains=names)]

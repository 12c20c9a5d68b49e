"""A large VIF that only the coding of powers and products has made."""

from dataclasses import dataclass

import numpy as np

from unknot.data.variables import Array
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence


@dataclass(frozen=True)
class Coding(Evidence):
    terms: list[int]
    vif: Array
    essential_vif: Array


def find(case: Case, earlier: Earlier) -> list[Coding]:
    vif, essential = case.inflation.vif, case.inflation.essential
    large = np.isfinite(vif) & (vif >= case.limits.vif) & (essential < case.limits.vif)
    terms = np.flatnonzero(large & (vif >= case.limits.vif_change * essential)).tolist()
    if not terms or not case.design.centring.constant:
        return []
    variables = case.design.variables_of(terms)
    return [Coding(terms, vif[terms], essential[terms], severity="note", variables=variables)]

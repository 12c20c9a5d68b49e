"""The classic signs of overlap in one group, each put into a sentence."""

import numpy as np

from unknot.findings.case import Case
from unknot.findings.groups import Group
from unknot.inference.distributions import Test, chi_squared_tail
from unknot.output.words import fixed, number, p_is, share

_STRONG = 0.8
"""The rule of thumb for a pairwise correlation."""

UNCENTRED = (
    "The model has no intercept, so its VIFs are uncentred: predictors whose means are far from "
    "zero inflate each other even if they are uncorrelated."
)


def significance(case: Case, group: Group, members: list[int], joint: Test) -> list[str]:
    """The joint test of some of a group's members, against their separate tests."""
    alpha, p_values = case.limits.alpha, case.p_values[members]
    if len(members) < 2 or np.isnan(joint.p_value):
        return []
    who, held = "they", ""
    if rest := [term for term in group.terms if term not in members]:
        who, held = case.names(members), f", with {case.names(rest)} held fixed"
    result = f"{held} ({p_is(joint.p_value)})"
    if joint.p_value >= alpha:
        if case.model.separation:  # It may have left few rows to judge by.
            return []
        return [f"Even together {who} show no clear link with {case.outcome}{result}."]
    together = f"Together {who} matter{result}"
    clear = [term for term in members if case.p_values[term] < alpha]
    if len(clear) == len(members):
        return [f"{together}, and despite the wider intervals each is still significant."]
    if np.isnan(p_values).any():
        return [f"{together}."]
    if 2 * len(clear) > len(members) + 1:
        unclear = [term for term in members if term not in clear]
        return [f"{together}, and all but {case.names(unclear)} can still be singled out."]
    if clear:
        return [f"{together}, but only {case.names(clear)} can be singled out."]
    least = fixed(np.floor(p_values.min() * 100) / 100)
    return [f"{together}; none can be singled out (all p ≥ {least})."]


def crude_against_adjusted(case: Case, group: Group) -> list[str]:
    """Signs and significance that change between the crude and the adjusted effect."""
    design, alpha = case.design, case.limits.alpha
    if not case.model.base.constant:  # Crude effects have an intercept, so they differ anyway.
        return []
    turned: dict[bool, list[int]] = {True: [], False: []}
    faded: list[int] = []
    emerged: list[int] = []
    for term in filter(lambda term: case.is_slope(term) and term in case.crude, group.terms):
        crude = case.crude[term].coefficients
        crude_p = crude["p_value"][0]
        adjusted = case.coefficients["estimate"][design.firsts[term]]
        if crude_p < alpha <= case.p_values[term]:
            (turned[bool(adjusted > 0)] if adjusted * crude["estimate"][0] < 0 else faded).append(
                term
            )
        elif case.p_values[term] < alpha <= crude_p:
            emerged.append(term)
    said = []
    for positive, terms in turned.items():
        if terms:
            alone, here = ("negative", "positive") if positive else ("positive", "negative")
            plural, each = ("s", "each") if len(terms) > 1 else ("", "it")
            said.append(
                f"Do not read the sign{plural} of {case.names(terms, 'or')}: {each} is {alone} "
                f"unadjusted, and {here} but uncertain here."
            )
    if faded:
        said.append(
            f"{case.names(faded)} {_is(faded)} significant unadjusted but not here, which does not "
            "show that there is no effect."
        )
    if emerged:
        said.append(
            f"{case.names(emerged)} {_is(emerged)} significant only here, with the others held "
            "fixed (suppression)."
        )
    return said


def pattern(case: Case, group: Group) -> list[str]:
    """What the overlap looks like in pairs."""
    design, lead = case.design, group.core[0]
    if not case.model.base.constant:
        return [UNCENTRED]
    others = [term for term in group.terms if term != lead]
    columns = design.columns_of(group.terms)
    strongest = np.abs(np.triu(case.tangles.cosines[np.ix_(columns, columns)], 1)).max()
    if len(others) > 1 and strongest < _STRONG and (design.df[group.terms] == 1).all():
        return [
            f"No two of them correlate beyond {share(strongest)}, so a table of correlations would "
            "miss this: it is their modest correlations that add up."
        ]
    partner = max(others, key=lambda term: abs(case.tangles.closeness(lead, term)))
    close, pair = case.tangles.closeness(lead, partner), [lead, partner]
    parts = [design.formula.terms[term].parts for term in pair]
    if all(len(each) == 1 and each[0] in design.factors for each in parts):
        close = abs(close)
        chi_squared = case.model.n * close**2 * design.df[pair].min()
        p_value = chi_squared_tail(chi_squared, design.df[pair].prod())
        return [
            f"{case.names(pair)} sort the rows much alike (Cramér's V {share(close)}; "
            f"χ² {number(chi_squared)}, {p_is(p_value)})."
        ]
    if case.has_effects and close > _STRONG and all(case.is_slope(term) for term in pair):
        one, other = case.coefficients["estimate"][design.firsts[pair]]
        if one * other < 0:
            return [
                f"{case.names(pair)} rise together (r = {share(close)}) yet get opposite signs, so "
                "their estimates partly cancel."
            ]
    return []


def _is(terms: list[int]) -> str:
    return "is" if len(terms) == 1 else "are each"

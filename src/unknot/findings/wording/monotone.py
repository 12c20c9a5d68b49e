"""Infinite estimates in a model of censored times, or of categories."""

from collections.abc import Iterator, Sequence

import numpy as np

from unknot.findings.actions import action, question
from unknot.findings.case import Case
from unknot.findings.places import label_at
from unknot.findings.rules.monotone import Gap, Monotone
from unknot.findings.wording.advice import Advice, finding
from unknot.models.model import Need
from unknot.output.finding import Finding
from unknot.output.words import counted, listed, p_is, plain

_MOST_TOLD = 4
_LEAD_INS = {
    "strata": "As strata, {} is adjusted for and needs no estimate:",
    "merge": "Or merge levels that are alike. As an example only, this has finite estimates:",
    "reference": "Against another reference, some categories have finite estimates:",
    "drop": "Without {}, the estimates are finite:",
}


def word_monotone(case: Case, found: Monotone) -> Finding:
    names, model = case.names(found.terms), case.model
    jointly = found.terms[1:] and not (found.levels or found.gaps)
    if model.censored:
        kind = "monotone_likelihood"
        headline = f"The hazard ratio for {names} has no finite estimate (monotone likelihood)."
        if found.terms[1:] or case.design.df[found.terms[0]] > 1:
            headline = f"Not every hazard ratio for {names} is finite (monotone likelihood)."
        diagnosis = "This is separation, not collinearity."
    else:
        kind = "complete" if found.complete else "quasi-complete"
        verb = "together separate" if jointly else "separate" if found.terms[1:] else "separates"
        headline = f"{names} {verb} categories of {case.outcome}."
        diagnosis = f"This is {kind} separation, not collinearity."
    causes = list(_causes(case, found)) or [_in_general(case, found)]
    if causes[_MOST_TOLD + 1 :]:
        causes[_MOST_TOLD:] = [f"There are {len(causes) - _MOST_TOLD:,} more like these."]
    details = [" ".join(causes), f"{diagnosis} {_lost(case)}"]
    figures = {
        "kind": kind,
        "levels": [
            found.tables[at].levels[row] for at, each in found.levels.items() for row in each
        ],
        "remedy": found.remedy.kind if found.remedy else None,
        "p_value": found.p_value,
    }
    return finding("separation", found, headline, details, _advice(case, found), figures)


def _categories(case: Case, places: Sequence[int]) -> str:
    assert case.design.outcome
    assert case.design.outcome.categories
    names = case.design.outcome.categories.names
    return listed((f"'{names[at]}'" for at in places), "or", _MOST_TOLD)


def _causes(case: Case, found: Monotone) -> Iterator[str]:
    for term, levels in found.levels.items():
        table = found.tables[term]
        for at in levels:
            counts = table.counts[at]
            rows = "the one row" if counts.sum() == 1 else f"the {counted(counts.sum(), 'row')}"
            where = f"in {rows} where {table.levels[at]}"
            seen, unseen = np.flatnonzero(counts).tolist(), np.flatnonzero(counts == 0).tolist()
            if case.model.censored:
                yield f"There is no event {where}."
            elif len(seen) <= len(unseen) or case.model.n_equations == 1:
                yield f"{case.outcome} is only {_categories(case, seen)} {where}."
            else:
                yield f"{case.outcome} is never {_categories(case, unseen)} {where}."
    yield from (_gap(case, term, gap) for term, gap in found.gaps.items())


def _gap(case: Case, term: int, gap: Gap) -> str:
    below, above = map(plain, gap.ends)
    name = case.design.labels[term]
    said = (
        f"{name} is at most {below} where {case.outcome} is {_categories(case, gap.below)}, and at "
        f"least {above} elsewhere."
    )
    is_banded = case.model.has(Need.ONE_EQUATION)
    return f"Each category has a range of {name} to itself. {said}" if is_banded else said


def _in_general(case: Case, found: Monotone) -> str:
    names = case.names(found.terms)
    if not found.direction:
        return f"The likelihood keeps rising as coefficients of {names} grow without limit."
    rival = "in its stratum" if case.design.formula.strata else "then"
    return (
        f"A row that has the event always has the {'highest' if found.direction > 0 else 'lowest'} "
        f"{names} of those at risk {rival}."
    )


def _lost(case: Case) -> str:
    infinite = np.concatenate([each.model.separated for each in case.equations])
    width = len(case.design.columns)
    if not case.has_estimates:
        return "No coefficient has a finite estimate."
    lost = [label_at(case.model, at) for at in np.flatnonzero(infinite).tolist() if at % width]
    if not lost:  # Those that run to infinity are aliased, or are intercepts.
        return "The estimates that are shown hold."
    return f"There is no finite estimate for {listed(lost, 'or', 6)}; the others are finite."


def _advice(case: Case, found: Monotone) -> Advice:
    names = case.names(found.terms, "or")
    said = [f"If {names} is a consequence of the outcome, this is target leakage."]
    if found.levels and not found.gaps:
        rows = sum(found.tables[at].counts[each].sum() for at, each in found.levels.items())
        said = [*(said if 2 * rows >= case.model.n else []), "Report the counts, not the estimate."]
    elif found.scarce:
        said = ["With so little data for each coefficient, this can happen by chance."]
    elif case.goal == "predict":
        said.append(
            "If it is known in time to predict, keep it, and use a penalized fit or its cut-off."
        )
    else:
        said.append("If not, the data show the direction of the effect, and not its size.")
    if np.isfinite(found.p_value):
        said.append(f"The likelihood-ratio test of {names} still holds ({p_is(found.p_value)}).")
    if not (remedy := found.remedy):
        if case.model.n_equations > 1 and not found.complete:
            said.append(f"Categories of {case.outcome} that are alike can also be merged.")
        return Advice(" ".join(said))
    asked = question(case, case.model.spec.formula(remedy.formula, case.model.source))
    for key, terms in (("exposure", case.exposure), ("keep", case.keep)):
        if not terms.isdisjoint(found.terms):  # A merged term has another name.
            asked[key] = case.design.variables_of(sorted(terms))
    step = action(case.model, "check", remedy.formula, asked)
    return Advice(" ".join(said), step, _LEAD_INS[remedy.kind].format(case.names(found.terms)))

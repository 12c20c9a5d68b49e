"""Rows that the predictors fit perfectly, so that some coefficients run to infinity."""

import numpy as np

from unknot.diagnostics.separation import Pure, pure_cells, pure_ranges, responsible, separated_rows
from unknot.findings.actions import command
from unknot.findings.case import Case
from unknot.findings.rules.perfect_fit import about_copy
from unknot.models.separation import Separation
from unknot.output.finding import Finding
from unknot.output.words import counted, listed, plain


def separation(case: Case) -> list[Finding]:
    model, design, found = case.model, case.design, case.model.separation
    if found is None or not model.df_residual:
        return []
    complete = found.rows == model.n
    loose = design.fitted if complete else np.flatnonzero(model.fit.relations.any(axis=1))
    terms = responsible(model, found, sorted({design.columns[at].term for at in loose if at}))
    pures = [(at, pure) for at in terms for pure in _pure(case, found, at, alone=len(terms) == 1)]
    details = [_in_words(case, term, pure) for term, pure in pures]
    kind, extent, lost = "complete", "every row", "any coefficient"
    if not complete:
        kind, extent = "quasi-complete", f"{found.rows:,} of {counted(model.n, 'row')}"
        lost = listed(design.columns[at].label for at in loose) + "; the other estimates hold"
    who = case.names(terms) + (" together predict" if len(terms) > 1 else " predicts")
    details.append(
        f"This is {kind} separation, not collinearity. There is no finite estimate for {lost}."
    )
    headline = f"{who} {case.outcome} perfectly in {extent}."
    suggestion = (
        "Check that no predictor is a consequence of the outcome, and merge very small groups "
        "if that makes sense. Firth's method gives finite estimates and valid intervals:"
    )
    step = command(model, "fit", options={"firth": True})
    copy = complete and len(terms) == 1 and _is_copy([pure for _, pure in pures])
    if copy:
        headline, suggestion, step = about_copy(case, terms[0])
    return [
        Finding(
            "separation",
            "serious",
            design.variables_of(terms),
            headline,
            details,
            suggestion,
            step,
            [] if complete else separated_rows(model, found, 1000),
            {"kind": kind, "rows_fitted": found.rows, "copy_of_outcome": copy},
        )
    ]


def _is_copy(pures: list[Pure]) -> bool:
    """Whether a term has one value in the rows with the event, and another in the rest."""
    return len(pures) == 2 and all(len(np.unique(each.values, axis=0)) == 1 for each in pures)


def _pure(case: Case, found: Separation, term: int, alone: bool) -> list[Pure]:
    """Levels can be listed, and so can the range of one number that separates by itself."""
    design = case.design
    parts = design.formula.terms[term].parts
    if all(part in design.factors for part in parts):
        return pure_cells(case.model, found, [design.factors[part] for part in parts])
    if alone and design.df[term] == len(parts) == 1 and not case.model.origin:
        return pure_ranges(case.model, found, parts[0])
    return []


def _in_words(case: Case, term: int, pure: Pure) -> str:
    design, outcome = case.design, case.design.outcome
    parts = design.formula.terms[term].parts
    if parts[0] in design.factors:
        factors = [design.factors[part] for part in parts]
        cells = (zip(factors, cell, strict=True) for cell in pure.values)
        named = (" and ".join(f"{f.title} is '{f.names[at]}'" for f, at in cell) for cell in cells)
        where = listed(named, "or", 4)
    else:
        ends = dict.fromkeys(map(plain, (pure.values.min(), pure.values.max())))
        where = f"{design.labels[term]} is {' to '.join(ends)}"
    named_outcome = outcome and outcome.factor and outcome.factor.names[pure.outcome]
    rows = "the one row" if pure.rows == 1 else f"all {pure.rows:,} rows"
    return f"In {rows} where {where}, {case.outcome} is {named_outcome or plain(pure.outcome)}."

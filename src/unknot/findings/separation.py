"""Rows that the predictors fit perfectly, so that some coefficients run to infinity."""

from dataclasses import replace

import numpy as np

from unknot.findings.case import Case
from unknot.findings.commands import command
from unknot.formula.evaluate import numbers
from unknot.formula.syntax import Node
from unknot.models.separation import find_separation
from unknot.output.finding import Finding
from unknot.output.words import counted, listed, plain
from unknot.sources.source import Batch
from unknot.sources.variables import Array

_MOST_SEARCHES = 30


def separation(case: Case) -> list[Finding]:
    model, design = case.model, case.design
    if model.separation is None or not model.df_residual:
        return []
    found = model.separation
    complete = found.rows == model.n
    loose = design.fitted if complete else np.flatnonzero(model.fit.relations.any(axis=1))
    terms = _responsible(case, sorted({design.columns[at].term for at in loose if at}))
    rows, kind = _rows(case), "complete" if complete else "quasi-complete"
    who = case.names(terms) + (" together predict" if len(terms) > 1 else " predicts")
    extent = "every row" if complete else f"{found.rows:,} of {counted(model.n, 'row')}"
    lost = "any coefficient" if complete else listed(design.columns[at].label for at in loose)
    details = [
        *_pure_groups(case, terms, rows),
        f"This is {kind} separation, not collinearity. There "
        f"is no finite estimate for {lost}, so none is shown"
        f"{'' if complete else '; the other estimates hold'}.",
    ]
    return [
        Finding(
            "separation",
            "serious",
            design.variables_of(terms),
            f"{who} {case.outcome} perfectly in {extent}.",
            details,
            "Check that no predictor is a consequence of the outcome, and merge very small groups "
            "if that makes sense. Firth's method gives finite estimates and valid intervals:",
            command(model, "fit", options={"firth": True}),
            [] if complete else rows[:1000].tolist(),
            {"kind": kind, "rows_fitted": found.rows},
        )
    ]


def _responsible(case: Case, terms: list[int]) -> list[int]:
    """As few terms as separate the same rows."""
    model, design = case.model, case.design
    assert model.separation
    problem, goal = model.problem, model.separation.rows

    def suffice(some: list[int]) -> bool:
        lower = [each for term in some for each in design.hierarchy.lower.get(term, ())]
        columns = np.union1d(design.columns_of([*some, *lower]), list(design.centring.constant))
        return find_separation(replace(problem, columns=columns.astype(int))).rows == goal

    # By strength, so that the answer does not depend on the order of the formula.
    root = model.base.summary.root[1:]
    strength = np.abs(root[:, -1] @ root[:, :-1]) / np.maximum(
        np.linalg.norm(root[:, :-1], axis=0), 1e-300
    )
    terms = sorted(terms, key=lambda term: -strength[design.spans[term]].max())
    if len(terms) > 1:
        for term in terms[:3]:
            if suffice([term]):
                return [term]
    for term in terms[::-1][:_MOST_SEARCHES]:
        if len(terms) > 1 and suffice(rest := [other for other in terms if other != term]):
            terms = rest
    return sorted(terms)


def _rows(case: Case) -> Array:
    problem, found = case.model.problem, case.model.separation
    assert found
    return np.concatenate(problem.rows.run(lambda b: [b.rows[found.fits(problem.block(b))]]))


def _pure_groups(case: Case, terms: list[int], rows: Array) -> list[str]:
    """The levels, or the ranges of a number, in which the outcome never varies."""
    model, design = case.model, case.design
    assert design.outcome
    outcome = design.outcome
    said = []
    for term in terms:
        parts = design.formula.terms[term].parts
        numeric = [part for part in parts if part not in design.factors]
        if numeric and (len(terms) > 1 or len(parts) > 1 or design.df[term] > 1):
            continue

        def step(batch: Batch, parts: tuple[Node, ...] = parts) -> list[Array]:
            block = design.code(batch)
            keys = [
                design.factors[part].codes(batch, design.learnt)
                if part in design.factors
                else numbers(part, batch, design.learnt)
                for part in parts
            ]
            return [np.column_stack([batch.rows, block.outcome, *keys])[block.used]]

        table = np.vstack(design.rows(model.source).run(step))
        fitted = np.isin(table[:, 0], rows)
        for value in np.unique(table[fitted, 1]):
            result = f"'{outcome.factor.names[int(value)]}'" if outcome.factor else plain(value)
            keys = table[fitted & (table[:, 1] == value), 2:]
            if numeric:
                low, high = plain(keys.min()), plain(keys.max())
                places = [f"{design.labels[term]} is {low if low == high else f'{low} to {high}'}"]
                count = len(keys)
            else:
                cells, counts = np.unique(keys, axis=0, return_counts=True)
                whole = [(table[:, 2:] == cell).all(axis=1).sum() for cell in cells[:20]]
                pure = np.flatnonzero(counts[:20] == whole)
                factors = [design.factors[part] for part in parts]
                places = [
                    " and ".join(
                        f"{f.title} is '{f.names[int(at)]}'"
                        for f, at in zip(factors, cell, strict=True)
                    )
                    for cell in cells[pure]
                ]
                count = counts[pure].sum()
            if places:
                amount = "the one row" if count == 1 else f"all {count:,} rows"
                said.append(
                    f"In {amount} where {listed(places, 'or', 4)}, {case.outcome} is {result}."
                )
    return said

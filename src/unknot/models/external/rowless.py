"""Models of which only a summary is known. They allow all that does not need the rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unknot.data.source import Source
from unknot.data.streaming.streams import Absent
from unknot.data.variables import Array, Variable
from unknot.design.centring import centre
from unknot.design.coding import plan
from unknot.design.columns import Column, lay_out
from unknot.design.design import Design
from unknot.design.outcome import Outcome
from unknot.engine.summary import Summary
from unknot.engine.triangular import root_of
from unknot.errors import InputError
from unknot.formula.syntax import Name, names_in
from unknot.formula.terms import Formula
from unknot.models.families.linear import LINEAR
from unknot.models.fitting import estimate, estimator_for
from unknot.models.model import Model
from unknot.models.regression import solve
from unknot.models.spec import Spec


@dataclass(frozen=True, eq=False, kw_only=True)
class Moments(Source):
    covariance: Array
    means: Array


def load_absent(names: Sequence[str]) -> list[Variable]:
    return [Variable(Absent()) for _ in names]


def design_without_rows(
    formula: Formula, outcome: Outcome | None, columns: tuple[Column, ...], source: Source
) -> Design:
    zeros = {base: 0.0 for column in columns for base, _ in column.powers}
    centring = centre(columns, formula.intercept, zeros)
    coder = plan(columns, centring.centred, zeros, source)
    return Design(formula, outcome, columns, {}, {}, centring, coder, np.zeros(len(columns) + 1))


def fit_moments(spec: Spec, formula: Formula, source: Moments) -> Model:
    nodes = [*formula.parts, *([formula.outcome] if formula.outcome else [])]
    plain = (
        all(isinstance(node, Name) for node in nodes)
        and not formula.absorbed
        and len(formula.parts) == len(formula.terms)
        and all(len(term.parts) == 1 for term in formula.terms)
    )
    if not plain or formula.weights or formula.offsets or spec.family not in (None, LINEAR):
        raise InputError(
            "From a matrix, only a linear model of its own variables can be fitted: no functions, "
            "interactions, fixed effects or weights."
        )
    places = [source.names.index(name) for node in nodes for name in names_in(node)]
    covariance = source.covariance[np.ix_(places, places)]
    deviations = np.sqrt(covariance.diagonal())
    sizes, axes = np.linalg.eigh(covariance / np.outer(deviations, deviations))
    if sizes.min(initial=0) < -1e-12 * len(places):
        involved = [source.names[places[at]] for at in np.flatnonzero(np.abs(axes[:, 0]) > 0.2)]
        raise InputError(
            f"No data can give these correlations of {', '.join(involved)} (an eigenvalue is "
            f"{sizes[0]:.2g}). Look for a misprint, or for figures computed on different rows. "
            "Rounding can also cause it, where the variables are almost exactly dependent."
        )
    if source.height <= len(places):
        raise InputError(
            f"{source.height} rows cannot give a full matrix of {len(places)} variables."
        )
    squares = np.where(sizes > 1e-14 * len(places), sizes, 0) * (source.height - 1)
    centred = np.sqrt(squares)[:, None] * axes.T * deviations
    root = np.zeros((len(formula.terms) + 2,) * 2)
    root[0, : len(places) + 1] = np.sqrt(source.height) * np.append(1, source.means[places])
    root[1 : len(places) + 1, 1 : len(places) + 1] = root_of(centred)
    outcome = Outcome(formula.outcome, centred=True) if formula.outcome else None
    design = design_without_rows(formula, outcome, lay_out(formula, {}), source)
    return fit_summary(spec, design, source, Summary(root))


def fit_summary(spec: Spec, design: Design, source: Source, summary: Summary) -> Model:
    base = solve(design, summary)
    estimator = estimator_for(spec, LINEAR)
    return estimate(Model(spec, LINEAR, estimator, source, source.height, Counter(), base, base))

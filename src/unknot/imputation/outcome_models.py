"""The model of the analysis, with the study design as further predictors, to weigh candidates."""

from dataclasses import dataclass, field, replace

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.design.design import Design
from unknot.engine.block import DesignBlock
from unknot.imputation.posterior import posterior_of
from unknot.imputation.table import ImputationTable, source_of
from unknot.models.families.family import Check
from unknot.models.families.joint import Expansion, Sample
from unknot.models.families.negative_binomial import at_best_theta


def outcome_model(table: ImputationTable) -> "GeneralizedLinear | Joint":
    return Joint(table) if table.model.family.joint else GeneralizedLinear(table)


class GeneralizedLinear:
    def __init__(self, table: ImputationTable) -> None:
        family, block = table.model.family, table.block
        self._family = family
        self._weights = np.ones(len(block.outcome)) if table.precision is None else table.precision
        self._outcome = block.outcome
        self._offset = np.broadcast_to(block.offset, len(block.outcome))
        self._mode = np.zeros(table.predictors)
        self._dispersion = 1.0
        if family.normal:  # In units that the prior suits.
            free = self._outcome - self._offset
            self._outcome = (free - free.mean()) / (free.std() or 1)
            self._offset = np.zeros(len(free))
            self._weights = self._weights / self._weights.mean()
        else:
            self._mode[0] = family.link.function(self._outcome.mean()) - self._offset.mean()
        self.coefficients = self._mode[None]
        """As last drawn, with a row for each equation."""

    def redraw(self, predictors: Array, random: np.random.Generator) -> None:
        family, distribution = self._family, self._family.distribution

        def expand(coefficients: Array) -> Expansion:
            linear = predictors @ coefficients + self._offset
            score, information = distribution.derivatives(self._outcome, linear)
            scaled = predictors * np.sqrt(self._weights * information)[:, None]
            total = float(self._weights @ distribution.kernel(self._outcome, linear))
            return Expansion(total, (self._weights * score) @ predictors, scaled.T @ scaled)

        posterior = posterior_of(expand, self._mode, min(self._dispersion, 1))
        self._mode = posterior.mode
        linear = predictors @ self._mode + self._offset
        if family.theta:  # The first was fitted to values drawn at random, and is too small.
            self._family = at_best_theta(self._outcome, linear, self._weights)
        score, information = distribution.derivatives(self._outcome, linear)
        pearson = self._weights @ (score**2 / information)
        df = max(len(predictors) - predictors.shape[1], 1)
        if not family.fixed_dispersion:
            self._dispersion = max(pearson / random.chisquare(df), 1e-10)
        elif Check.OVERDISPERSION in family.checks:  # Such counts tell less than the family says.
            self._dispersion = max(pearson / df, 1)
        self.coefficients = posterior.draw(random, self._dispersion)[None]

    def log_likelihoods(self, rows: Array, linear: Array) -> Array:
        """Of some rows' outcomes, under trial linear predictors by equation, row and trial."""
        outcome, offset = self._outcome[rows, None], self._offset[rows, None]
        kernels = self._family.distribution.kernel(outcome, linear[0] + offset)
        return kernels * (self._weights[rows, None] / self._dispersion)


@dataclass(frozen=True, eq=False)
class _Tabulated(Design):
    """Its columns are read from a matrix, in which the imputations change them."""

    block: DesignBlock = field(kw_only=True)

    def code(self, batch: Batch) -> DesignBlock:
        whole, rows = self.block, batch.span
        weights = None if whole.weights is None else whole.weights[rows]
        offset = np.broadcast_to(whole.offset, len(whole.used))[rows]
        dense = whole.dense[rows].copy(order="F")
        return DesignBlock(dense, whole.places, (), whole.used[rows], weights, offset)


class Joint:
    """For a family with thresholds, several equations or a baseline hazard."""

    def __init__(self, table: ImputationTable) -> None:
        model = table.model
        block = table.block
        width = table.predictors
        self._dense = np.asfortranarray(np.column_stack([table.matrix[:, :width], block.outcome]))
        self._offset = np.broadcast_to(block.offset, len(block.outcome))
        own = DesignBlock(self._dense, np.arange(width + 1), (), block.used, None, block.offset)
        given = {name: getattr(model.design, name) for name in Design.__dataclass_fields__}
        given["columns"] = model.design.columns[:1] * width
        design = _Tabulated(**given, block=replace(own, weights=table.precision))
        source = source_of(model, table.values)
        assert model.family.joint
        self._likelihood = model.family.joint(Sample(design, design.rows(source), False))
        self._whole = source.whole
        self._mode = self._likelihood.estimates
        self.coefficients = np.zeros((model.n_equations, width))
        places = np.arange(len(self._mode))
        self._free = np.flatnonzero((places % width == 0) | (places >= self.coefficients.size))

    def redraw(self, predictors: Array, random: np.random.Generator) -> None:
        self._dense[:, :-1] = predictors
        posterior = posterior_of(self._expand, self._mode, free=self._free)
        self._mode = posterior.mode
        drawn = posterior.draw(random)
        self.coefficients = drawn[: self.coefficients.size].reshape(self.coefficients.shape)
        self._kernels = self._likelihood.at(drawn).kernels(self._whole)

    def _expand(self, estimates: Array) -> Expansion:
        return self._likelihood.at(estimates).expand()

    def log_likelihoods(self, rows: Array, linear: Array) -> Array:
        return self._kernels(rows, linear + self._offset[rows, None])

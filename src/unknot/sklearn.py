"""Pruning by VIF as a step of a scikit-learn pipeline."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from unknot.analyses.prune.text import steps_table
from unknot.analyses.shared.naming import several
from unknot.analyses.shared.obtain import obtain
from unknot.arguments import argument, checked
from unknot.collinearity.clusters import similarities
from unknot.collinearity.cosines import centred_cosines
from unknot.collinearity.vif import inflation
from unknot.data.variables import Array
from unknot.errors import InputError, nearest
from unknot.output.data import records
from unknot.remedy.pruning.dropping import Rules
from unknot.remedy.pruning.prune import prune_model

try:
    from sklearn.base import BaseEstimator
    from sklearn.feature_selection import SelectorMixin
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "unknot.sklearn needs scikit-learn 1.6 or newer: pip install scikit-learn"
    ) from error

__all__ = ["VIFSelector"]

Features = str | int | Iterable[str | int] | None


class VIFSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Drops features one at a time, as `unknot.prune` does, until no VIF is above a limit.

    Features must be numeric and complete, so encode and impute first.

    Args:
        max_vif: The largest VIF to allow.
        keep: Features that must stay, by name or by position from 0.
        prefer: Features to favour, the most wanted first.
        max_correlation: Also drop one of each pair of features that correlate more than this.
        by_outcome: Of the features over the limit, drop the one least related to the target: by r²
            or, if the target is text, eta². Otherwise the target is not used. P-values and scores
            on the same rows ignore this choice, so cross-validate the whole pipeline.

    Attributes:
        support_: Whether each feature is kept.
        dropped_: The names of the others, in the order in which they left.
        steps_: A dictionary for each drop, with its reason.
        vif_: The VIF of each kept feature. Only one in `keep` can be above the limit.

    Example:
        >>> rows = [[1, 2, 5], [2, 4, 1], [3, 6, 4], [4, 8, 2]]
        >>> VIFSelector(keep=[1]).fit(rows).get_feature_names_out().tolist()
        ['x1', 'x2']
    """

    def __init__(
        self,
        max_vif: float = 5,
        keep: Features = None,
        prefer: Features = None,
        max_correlation: float | None = None,
        by_outcome: bool = False,
    ) -> None:
        self.max_vif = max_vif
        self.keep = keep
        self.prefer = prefer
        self.max_correlation = max_correlation
        self.by_outcome = by_outcome

    @checked
    def fit(self, X: Any, y: Any = None) -> Self:  # noqa: N803
        """Choose the features."""
        checks = {"dtype": [np.float64, np.float32], "ensure_min_samples": 2}
        if argument("by_outcome", self.by_outcome, bool):
            matrix, y = validate_data(self, X, y, **checks)
        else:
            matrix = validate_data(self, X, **checks)
        numbered = [f"x{at}" for at in range(matrix.shape[1])]
        names = list(getattr(self, "feature_names_in_", numbered))
        keep, prefer = _places(self.keep, names, "keep"), _places(self.prefer, names, "prefer")
        max_vif = argument("max_vif", self.max_vif, float)
        max_correlation = argument("max_correlation", self.max_correlation, float | None)
        rules = Rules(max_vif, keep, prefer, max_correlation)
        if self.by_outcome:
            rules = replace(rules, relevance=_relevance(matrix, y))
        model = obtain(dict(zip(names, matrix.T, strict=True)), None, {})
        pruning = prune_model(model, rules)
        self.support_ = np.isin(np.arange(len(names)), pruning.kept)
        self.dropped_ = [names[at] for at in pruning.dropped]
        self.steps_ = records(steps_table(model, pruning.steps))
        self.vif_ = inflation(pruning.model.base).essential if pruning.kept else np.empty(0)
        return self

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.target_tags.required = bool(self.by_outcome)
        return tags


def _relevance(matrix: Array, values: Array) -> tuple[float, ...]:
    """Each feature's similarity to the target."""
    is_number = values.dtype.kind in "biuf" or all(isinstance(each, Real) for each in values)
    columns = {f"x{at}": column for at, column in enumerate(matrix.T)}
    columns["y"] = values.astype(float if is_number else str)
    model = obtain(columns, f"~ . - y + {'y' if is_number else 'factor(y)'}", {})
    return tuple(similarities(centred_cosines(model.base), model.design.spans)[-1, :-1].tolist())


def _places(features: Features, names: list[str], option: str) -> tuple[int, ...]:
    places = []
    for each in several(argument(option, features, Iterable[Any])):
        whole = isinstance(each, Integral) and not isinstance(each, bool)
        if isinstance(each, str) and each in names:
            places.append(names.index(each))
        elif whole and 0 <= each < len(names):
            places.append(int(each))
        else:
            hint = f"Give a name, or a position from 0 to {len(names) - 1}."
            hint = nearest(each, names) if isinstance(each, str) else hint
            raise InputError(f"{each!r}, given as {option}, is not a feature. {hint}")
    return tuple(places)

"""One heading and one format for each column that a table can have."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from unknot.output import words
from unknot.output.blocks import Table

_Format = Callable[[Any], str]


def _whole(value: float) -> str:
    return words.fixed(value, 0)


_estimate = partial(words.number, digits=4)
_three = partial(words.share, decimals=3)

GLOSSARY: dict[str, tuple[str, _Format]] = {
    "term": ("", str),
    "name": ("", str),
    "label": ("", str),
    "column": ("", str),
    "row": ("row", _whole),
    "n": ("rows", _whole),
    "df": ("df", _whole),
    "estimate": ("estimate", _estimate),
    "std_error": ("std. error", words.number),
    "statistic": ("statistic", words.fixed),
    "p_value": ("p", words.p_value),
    "partial_p_value": ("p", words.p_value),
    "zero_order_p_value": ("p", words.p_value),
    "ci_low": ("CI from", _estimate),
    "ci_high": ("to", _estimate),
    "pi_low": ("new value from", _estimate),
    "pi_high": ("to", _estimate),
    "standardized": ("beta", words.fixed),
    "odds_ratio": ("odds ratio", words.number),
    "rate_ratio": ("rate ratio", words.number),
    "ratio_low": ("CI from", words.number),
    "ratio_high": ("to", words.number),
    "gvif": ("GVIF", words.number),
    "vif": ("VIF", words.number),
    "essential_vif": ("essential VIF", words.number),
    "worst_vif": ("worst contrast", words.number),
    "unweighted_vif": ("unweighted VIF", words.number),
    "tolerance": ("tolerance", partial(words.number, digits=2)),
    "r2": ("R²", words.share),
    "widening": ("CI wider by", words.factor),
    "explained_by": ("mostly explained by", partial(words.listed, most=3)),
    "dimension": ("", _whole),
    "eigenvalue": ("eigenvalue", words.number),
    "index": ("index", partial(words.fixed, decimals=1)),
    "variables": ("variables", words.listed),
    "equation": ("equation", str),
    "proportion": ("proportion", words.fixed),
    "first": ("", str),
    "second": ("", str),
    "measure": ("measure", str),
    "value": ("value", words.share),
    "zero_order": ("alone", words.share),
    "spearman": ("Spearman", words.share),
    "partial": ("partial", words.share),
    "semi_partial": ("semi-partial", words.share),
    "chi_squared": ("χ²", partial(words.fixed, decimals=1)),
    "crude": ("crude", words.number),
    "adjusted": ("adjusted", words.number),
    "kept_alone": ("kept alone", words.number),
    "step": ("step", _whole),
    "count": ("count", _whole),
    "text": ("", str),
    "mean": ("mean", _estimate),
    "sd": ("SD", words.number),
    "adj_r2": ("adjusted R²", words.share),
    "aic": ("AIC", partial(words.fixed, decimals=1)),
    "bic": ("BIC", partial(words.fixed, decimals=1)),
    "cv_error": ("CV error", _estimate),
    "max_vif": ("largest VIF", words.number),
    "hat": ("leverage", partial(words.fixed, decimals=3)),
    "cooks_distance": ("Cook's D", words.number),
    "studentized": ("studentized", words.fixed),
    "penalty": ("penalty", words.number),
    "components": ("components", _whole),
    "share": ("of R²", words.percent),
    "terms": ("belongs to just", words.listed),
    "commonality": ("part", _three),
}

_READ_TOGETHER: dict[tuple[str, ...], Callable[[list[float]], list[str]]] = {
    ("estimate", "ci_low", "ci_high", "pi_low", "pi_high"): partial(words.effects, digits=4),
    ("odds_ratio", "rate_ratio", "ratio_low", "ratio_high"): words.effects,
    ("crude", "adjusted", "kept_alone"): words.effects,
}
"""Columns whose cells in one row are compared with each other, and so are rounded together."""


class Drawn(NamedTuple):
    heading: str
    cells: list[str]
    numeric: bool


def draw(table: Table) -> list[Drawn]:
    """A table's cells as text, the same for every renderer."""
    drawn, together = [], _rounded_together(table)
    for key, values in table.columns.items():
        heading, show = GLOSSARY.get(key, (key,))[0], GLOSSARY[table.styles.get(key, key)][1]
        cells = together.get(key) or ["" if value is None else show(value) for value in values]
        numeric = not any(isinstance(value, str | list) for value in values)
        heading = words.visible(table.labels.get(key, heading))
        drawn.append(Drawn(heading, list(map(words.visible, cells)), numeric))
    return drawn


def _rounded_together(table: Table) -> dict[str, list[str]]:
    cells: dict[str, list[str]] = {}
    for styles, show in _READ_TOGETHER.items():
        keys = [key for key in table.columns if table.styles.get(key, key) in styles]
        for row in zip(*(table.columns[key] for key in keys), strict=True):
            texts = iter(show([float(value) for value in row if value is not None]))
            for key, value in zip(keys, row, strict=True):
                cells.setdefault(key, []).append("" if value is None else next(texts))
    return cells

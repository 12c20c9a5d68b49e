"""How correlations are shown."""

from collections.abc import Mapping, Sequence

import numpy as np

from unknot.descriptives.association import MEASURES
from unknot.models.spec import Spec
from unknot.output.blocks import Blocks, Section
from unknot.output.tables import Column, Columns, Table

_SHOWN = 20
_GUIDE = (
    "Rules of thumb call 0.8 or 0.9 high, but several modest correlations can add up to as much "
    "collinearity; VIFs show that. A p-value says whether there is a link, not how strong."
)


def correlation_sections(tables: Mapping[str, Columns], notes: Sequence[str]) -> Blocks:
    pairs, outcome = tables["pairs"], tables.get("outcome")
    count = len(pairs["first"])
    title = f"The {_SHOWN} strongest of {count:,} pairs" if count > _SHOWN else "In pairs"
    shown = {key: values[:_SHOWN] for key, values in pairs.items()}
    only_numbers = set(shown["measure"]) == {MEASURES[0]}
    value = [Column("value", MEASURES[0])] if only_numbers else [Column("measure"), Column("value")]
    optional = ("chi_squared", "p_value", "partial", "partial_p_value", "spearman")
    known = [key for key in optional if not np.isnan(shown[key]).all()]
    remarks = [_GUIDE, sparse_cells(shown), *notes]
    table = Table(shown, ["first", "second", *value, *known], notes=remarks)
    return [
        Section("pairs", title, [table]),
        Section("outcome", "With the outcome", [_with_outcome(outcome)]) if outcome else None,
    ]


def _with_outcome(table: Columns) -> Table:
    ranked = not np.isnan(table["spearman"]).all()
    return Table(table, [key for key in table if ranked or key != "spearman"])


def sparse_cells(tests: Columns) -> str | None:
    if not np.less(tests["least_expected"], 5).any():
        return None
    which = "their p" if np.isnan(tests["chi_squared"]).all() else "p for χ²"
    return f"Some cells expect under 5 rows, so {which} is rough."


def unused_options(spec: Spec) -> list[str]:
    if not (spec.firth or spec.profile):
        return []
    method = "Firth's penalty" if spec.firth else "the profile likelihood"
    return [f"Pairs get the usual F and χ² tests, since {method} is for a model's coefficients."]

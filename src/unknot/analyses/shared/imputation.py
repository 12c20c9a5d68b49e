"""What is said of multiple imputation."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from unknot.analyses.shared.by_column import by_column, by_equation
from unknot.data.variables import Array
from unknot.imputation.complete_cases import complete_cases
from unknot.inference.kinds import infer
from unknot.inference.pooled import PooledInference
from unknot.models.model import Model, Need
from unknot.output.blocks import Blocks, Section
from unknot.output.glossary import Format
from unknot.output.tables import Column, Columns, Interval, Spanner, Table
from unknot.output.words import counted, listed, percent

NOT_IMPUTED = "These figures describe observed values only, and no imputed ones."
IMPUTES_AFRESH = "A call imputes afresh from its own variables, so its figures may differ."
_MOST_MISSING = 0.5
_FROM_FEW_DF = 0.15


def imputation_facts(model: Model) -> dict[str, Any]:
    if not model.spec.impute:
        return {}
    found = model.source.imputations
    return {
        "imputations": len(model.completed),
        "imputed": dict(found.counts.most_common()) if found else {},
        "n_imputed": found.rows if found else 0,
    }


def imputation_sentences(model: Model) -> list[str]:
    if not model.spec.impute:
        return []
    if not (found := model.source.imputations):
        return ["No predictor is missing in the rows that can be used, so nothing was imputed."]
    how = "Results are pooled by Rubin's rules, and assume"
    if not model.has(Need.ESTIMATES):
        how = "Results are from the mean cross-products, and assume"
    return [
        f"Imputed {len(model.completed):,} times, in {counted(found.rows, 'row')}: "
        f"{_imputed(model)}. {how} that values are missing at random."
    ]


def imputation_method(model: Model) -> list[str]:
    """For the methods of a report."""
    if not (found := model.source.imputations):
        return []
    by_method: dict[str, list[str]] = {}
    for name, method in found.methods.items():
        by_method.setdefault(method, []).append(name)
    methods = listed(f"{method} ({listed(names, most=8)})" for method, names in by_method.items())
    return [
        f"In {counted(found.rows, 'observation')} we imputed missing values of {_imputed(model)}, "
        f"assuming that they were missing at random. We made {len(model.completed):,} imputations "
        f"by chained equations on all the model's variables, using {methods}. "
        "Estimates were pooled by Rubin's rules with Barnard-Rubin degrees of freedom, and joint "
        "tests by the D1 statistic. Summaries, correlations and checks of single observations used "
        "only observed values."
    ]


def _imputed(model: Model) -> str:
    assert model.source.imputations
    counts = model.source.imputations.counts.most_common()
    return listed((f"{name} ({count:,})" for name, count in counts), most=8)


def without_likelihood(model: Model) -> str:
    """What keeps a model's fits from being compared by their deviance."""
    if model.completed:
        return "multiple imputation"
    return "robust errors" if model.spec.robust else model.estimator.name


def pooled_tables(model: Model, coefficients: Columns) -> dict[str, Columns]:
    """The coefficients with what pooling adds to them, and those of the complete cases."""
    if not model.completed:
        return {}
    added = by_equation(model, lambda each: by_column(each, _pooled(each).information()))
    tables: dict[str, Columns] = {"coefficients": {**coefficients, **added}}
    if observed := complete_cases(model):
        tables["complete_cases"] = by_equation(observed, _effects)
    return tables


def _pooled(model: Model) -> PooledInference:
    inference = infer(model)
    assert isinstance(inference, PooledInference)
    return inference


def _effects(model: Model) -> Columns:
    figures = infer(model).coefficients
    return by_column(model, {**figures, **model.family.scale.columns(figures)})


def _shares(model: Model) -> Columns:
    return by_column(model, {"share": _pooled(model).shares_between()})


def beside_complete_cases(model: Model, tables: dict[str, Columns]) -> Blocks:
    if not model.completed:
        return []
    scale = model.family.scale
    table: dict[str, Any] = dict(tables["coefficients"])
    effect = scale.keys[0]
    form: Format = "effect" if scale.is_ratio else "estimate"
    pooled = [Column("fmi", "FMI", "percent"), Column(effect, scale.name, form)]
    columns = [Spanner("imputed", pooled)]
    notes = ["FMI, the fraction of missing information, is the share of a variance due to gaps."]
    shares = by_equation(model, _shares)["share"]
    if np.fmax.reduce(np.subtract(table["fmi"], shares), initial=0) > _FROM_FEW_DF:
        notes = [
            "FMI, the fraction of missing information, is as in mice. Here it is raised by the few "
            "degrees of freedom, which pooling lowers further, so that intervals are wider."
        ]
    if observed := complete_cases(model):
        own, low, high = keys = [f"complete_{key}" for key in scale.keys]
        table |= zip(keys, map(tables["complete_cases"].get, scale.keys), strict=True)
        interval = Interval(model.spec.level, low, high, format=form)
        title = counted(observed.n, "complete case")
        columns.append(Spanner(title, [Column(own, scale.name, form), interval]))
    else:
        notes.append("The complete cases are too few for a fit of their own.")
    shown = Table(table, ["label", *columns], notes=notes)
    caveat = _caveat(model, table["label"], shares)
    return [Section("complete_cases", "Beside the complete cases", [shown, caveat])]


def _caveat(model: Model, labels: Sequence[str], shares: Array) -> str | None:
    """The imputations should be as many as the share in per cent (White and others, 2011)."""
    worst = np.fmax.reduce(shares, initial=0)
    said = []
    if worst > _MOST_MISSING:
        label = labels[int(np.nanargmax(shares))]
        said.append(
            f"With {percent(worst)} of its variance due to gaps, {label} rests largely on the "
            "imputation model."
        )
    if (wanted := 10 * round(10 * worst)) > len(model.completed):
        said.append(f"For errors and p-values that chance moves less, raise impute to {wanted}.")
    return " ".join(said) or None

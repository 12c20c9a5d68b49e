"""The variables in pairs, and each with the outcome."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from unknot.analyses.correlations.pictures import pair_charts
from unknot.analyses.shared.obtain import given_model
from unknot.analyses.shared.results import Analysis, callouts, introduction, notes_of, result
from unknot.data.opening import open_source
from unknot.data.source import Batch, Source
from unknot.data.variables import Array
from unknot.descriptives.association import (
    Associations,
    associations,
    correlation_p_values,
    pair_tests,
    partials_between,
)
from unknot.descriptives.spearman import spearman
from unknot.diagnostics.plot_data import variable_in
from unknot.engine.passes import Rows
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.ranking import obstacles
from unknot.formula.evaluate import is_categorical, labels
from unknot.formula.syntax import Chain, Name, Node, Unary, bare, names_in
from unknot.formula.terms import Formula, Term
from unknot.inference.kinds import infer
from unknot.models.building import fit_formula
from unknot.models.families.linear import LINEAR
from unknot.models.model import Model
from unknot.models.spec import ModelOptions, Spec
from unknot.output.blocks import Block, Chart, Heading, Text, pick
from unknot.output.old_table import OldTable
from unknot.output.tables import Columns
from unknot.output.words import capital

MEASURES = np.array(["Pearson r", "correlation ratio", "Cramér's V"], dtype=object)
_SHOWN = 20


def correlations(
    data: Any, formula: str | None = None, **options: Unpack[ModelOptions]
) -> Analysis:
    """How strongly is each pair of variables related, and each variable with the outcome?

    The measure is Pearson's r (with Spearman's) for two numbers, the correlation ratio for a
    number and a category, and Cramér's V with chi-squared for two categories. A partial
    correlation removes the other predictors from both sides; a semi-partial one, from the
    predictor only. All use the rows that are complete in every variable.

    Example:
        >>> import unknot as uk
        >>> pairs = uk.correlations({"a": [1, 2, 3, 4], "b": [1, 3, 2, 4]}).table
        >>> pairs["measure"][0], round(pairs["value"][0], 3)
        ('Pearson r', 0.8)
    """
    given = given_model(data, formula, options)
    source = given.source if given else open_source(data)
    written = (
        given.design.formula
        if given
        else Spec().updated(options).bound(source).formula(formula, source)
    )
    model = _as_coded(given) if given and given.origin else main_effects(written, source)
    design, found = model.design, associations(model)
    names = [*design.labels, *([design.outcome.title] if design.outcome else [])]
    if len(names) < 2:
        raise InputError(
            " ".join(["Correlations need at least two variables.", *map(str, written.notes)])
        )
    nodes = [*design.formula.parts, *([design.outcome.node] if design.outcome else [])]
    numeric = np.flatnonzero(~found.categorical)
    ranked, notes = np.full(found.value.shape, np.nan), list[str]()
    if len(numeric) > 1 and source.has_rows:
        ranked[np.ix_(numeric, numeric)], notes = spearman(model, [nodes[at] for at in numeric])
    tables = {"pairs": _pairs(model, found, names, ranked)}
    if design.outcome:
        tables["outcome"] = _with_outcome(model, found, ranked)
    corner = next(key for key in ("name", "_" * max(map(len, names)) + "name") if key not in names)
    tables["matrix"] = {corner: names} | dict(zip(names, found.value, strict=True))
    findings = obstacles(Case(model))
    if findings and not written.intercept:  # The intercept added here may be their only cause.
        as_written = fit_formula(model.spec, replace(design.formula, intercept=False), model.source)
        findings = obstacles(Case(as_written))

    def blocks() -> list[Block]:
        said = introduction(model, subject=f"Correlations of {len(names):,} variables")
        said += [Text(note, quiet=True) for note in notes]
        return said + _drawn(tables) + callouts(findings)

    def charts() -> dict[str, Chart]:
        return pair_charts(model, found, names, nodes)

    facts = {"notes": [*notes_of(model), *notes]}
    return result("correlations", model, tables, findings, blocks, facts, charts)


def _as_coded(model: Model) -> Model:
    """Another library's model, with each column of its design as a variable."""
    if not model.source.has_rows:
        raise InputError(f"{capital(model.origin)} does not keep its rows. Pass the data.")
    terms = tuple(Term((Name(column.name),)) for column in model.design.columns[1:])
    formula = replace(model.design.formula, terms=terms, intercept=True)
    return fit_formula(
        Spec(LINEAR if formula.outcome else None, formula.weights), formula, model.source
    )


def main_effects(written: Formula, source: Source) -> Model:
    """Each part as a term of its own. An outcome of many levels is just one more variable."""

    outcome, parts = written.outcome, list(dict.fromkeys(map(variable_in, written.parts)))
    if outcome is not None and has_many_levels(outcome, source):
        parts.append(outcome)
        outcome = None
    terms = tuple(Term((part,)) for part in parts)
    formula = replace(written, outcome=outcome, terms=terms, intercept=True, offsets=())
    return fit_formula(Spec(LINEAR if formula.outcome else None, formula.weights), formula, source)


def has_many_levels(node: Node, source: Source) -> bool:
    if isinstance(bare(node), Chain | Unary) or not is_categorical(node, source):
        return False

    def step(batch: Batch) -> set[str]:
        coded = labels(node, batch, {})
        return {coded.levels[at] for at in np.unique(coded.codes[coded.codes >= 0])[:3]}

    def merge(left: set[str], right: set[str]) -> set[str]:
        return left if len(left) > 2 else left | right

    return len(Rows(source, names_in(node), 1).run(step, merge)) > 2


def _pairs(model: Model, found: Associations, names: list[str], ranked: Array) -> Columns:
    first, second = np.triu_indices(len(names), 1)
    order = np.argsort(-np.abs(found.value[first, second]), kind="stable")
    first, second = first[order], second[order]
    partial = np.full(found.value.shape, np.nan)
    count = len(model.design.spans)
    partial[:count, :count] = partials_between(model)
    titles = np.array(names, dtype=object)
    tests = pair_tests(model, found, first, second)
    held_fixed = model.rank - 3  # The columns but the constant and the two.
    return {
        "first": titles[first].tolist(),
        "second": titles[second].tolist(),
        "measure": MEASURES[found.categorical[first] * 1 + found.categorical[second]].tolist(),
        "value": np.where(
            found.categorical[first] | found.categorical[second],
            np.abs(found.value[first, second]),
            found.value[first, second],
        ),
        "p_value": tests.pop("p_value"),
        "spearman": ranked[first, second],
        "partial": partial[first, second],
        "partial_p_value": correlation_p_values(partial[first, second], 1, model.n - held_fixed),
        **tests,
    }


def _with_outcome(model: Model, found: Associations, ranked: Array) -> Columns:
    """A factor of several columns has no sign, so it gets the roots of its shares of variance."""
    design = model.design
    tests = [infer(model).quick_test([term]) for term in range(len(design.spans))]
    gain = np.array([test.statistic * test.df for test in tests])
    signs = np.where(design.df == 1, np.sign(model.base.estimates[design.firsts]), 1)
    unexplained = model.deviance / model.null_deviance
    with np.errstate(all="ignore"):
        return {
            "name": list(design.labels),
            "zero_order": found.value[-1, :-1],
            "zero_order_p_value": correlation_p_values(found.value[-1, :-1], design.df, model.n),
            "spearman": ranked[-1, :-1],
            "partial": signs * np.sqrt(1 / (1 + model.df_residual / gain)),
            "p_value": np.array([test.p_value for test in tests]),
            "semi_partial": signs * np.sqrt(gain * unexplained / model.df_residual),
        }


def _drawn(tables: dict[str, Columns]) -> list[Block]:
    pairs = tables["pairs"]
    count = len(pairs["first"])
    rows = range(min(count, _SHOWN))
    keys = ["first", "second", "measure", "value", "chi_squared", "p_value"]
    keys += ["partial", "partial_p_value", "spearman"]
    keys = [key for key in keys if key in keys[:4] or not np.isnan(pairs[key][:_SHOWN]).all()]
    if set(pairs["measure"][:_SHOWN]) == {MEASURES[0]}:
        keys.remove("measure")
    said: list[Block] = [
        Heading(f"The {_SHOWN} strongest of {count:,} pairs" if count > _SHOWN else "In pairs"),
        OldTable(pick(pairs, keys, rows), {} if "measure" in keys else {"value": "Pearson r"}),
        Text(
            "Rules of thumb call 0.8 or 0.9 high, but several modest correlations can add up to as "
            "much overlap; VIFs show that. A p-value says whether there is a link, not how strong.",
            quiet=True,
        ),
    ]
    if (pairs["least_expected"][:_SHOWN] < 5).any():
        said.append(Text("Some cells expect under 5 rows, so p for χ² is rough.", quiet=True))
    if "outcome" in tables:
        said.append(Heading("With the outcome", part="outcome"))
        said.append(OldTable(tables["outcome"]))
    return said

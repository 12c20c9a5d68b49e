"""The variables in pairs, and each with the outcome."""

from dataclasses import replace
from functools import partial
from math import comb
from typing import Any, Unpack

import numpy as np

from unknot import limits
from unknot.analyses.correlations.pictures import pair_charts
from unknot.analyses.correlations.text import correlation_sections, unused_options
from unknot.analyses.shared.obtain import given_model, source_and_spec, unimputed
from unknot.analyses.shared.results import Analysis, callouts, introduction, notes_of, result
from unknot.data.source import Batch, Source
from unknot.data.variables import Array
from unknot.descriptives.association import Associations, associations, partials_between
from unknot.descriptives.pair_tests import pair_tests, partial_p_values, zero_order_p_values
from unknot.descriptives.spearman import spearman
from unknot.design.outcome import CATEGORICAL
from unknot.diagnostics.plot_data import variable_in
from unknot.engine.passes import Rows
from unknot.errors import InputError, encodable
from unknot.findings.case import Case
from unknot.findings.ranking import obstacles
from unknot.formula.evaluate import is_categorical, labels
from unknot.formula.survival import surv_in
from unknot.formula.syntax import Chain, Name, Node, Unary, bare, call, names_in
from unknot.formula.terms import Formula, Term
from unknot.formula.trials import trials_in
from unknot.inference.distributions import Test
from unknot.inference.kinds import infer
from unknot.models.building import fit_formula
from unknot.models.families.family import Check
from unknot.models.families.linear import LINEAR
from unknot.models.model import Model, Need
from unknot.models.options import ModelOptions
from unknot.models.spec import Spec
from unknot.models.weights import weighed
from unknot.output.blocks import Blocks
from unknot.output.finding import Finding
from unknot.output.tables import Columns


def correlations(
    data: Any, formula: str | None = None, **options: Unpack[ModelOptions]
) -> Analysis:
    """How strongly is each pair of variables related, and each variable with the outcome?

    The measure is Pearson's r (with Spearman's) for two numbers, the correlation ratio for a
    number and a category, and Cramér's V with chi-squared for two categories. A partial
    correlation removes the other predictors from both sides; a semi-partial one, from the
    predictor only. All use the rows that are complete in every variable. Under robust, clustered or
    survey errors, a p-value is Wald's, from the regression of one variable on the other.
    An outcome written with Surv or cbind is left out.

    Example:
        >>> import unknot as uk
        >>> pairs = uk.correlations({"a": [1, 2, 3, 4], "b": [1, 3, 2, 4]}).table
        >>> pairs["measure"][0], round(pairs["value"][0], 3)
        ('Pearson r', 0.8)
    """
    options, as_observed = unimputed(data, options)
    given = given_model(data, formula, options)
    source, spec = source_and_spec(data, options, given)
    written = given.design.formula if given else spec.formula(formula, source)
    spec, source = weighed(spec, written, source)
    _check_size(len(variables_in(written)))
    if given and not given.has(Need.FORMULA):
        model = _as_coded(given)
    else:
        model = main_effects(spec, written, source)
    left_out = _outcome_note(written)
    if len(model.design.spans) + bool(model.design.outcome) < 2:
        notes = [*map(str, written.notes), *left_out]
        raise InputError(" ".join(["Correlations need at least two variables.", *notes]))
    found = associations(model)
    names = found.names
    ranked, sampling = spearman(model, found)
    pairs, test_notes = _pairs(model, found, ranked)
    remarks = [*left_out, *sampling, *test_notes, *unused_options(spec), *as_observed]
    if given and given.external_errors:
        blank = np.full(len(pairs["first"]), np.nan)
        pairs = {key: blank if key.endswith("p_value") else each for key, each in pairs.items()}
        remarks.append(f"No p-values are given, as they would lack the errors of {given.origin}.")
    tables = {"pairs": pairs}
    if model.design.outcome:
        tables["outcome"] = _with_outcome(model, found, ranked)
    corner = next(key for key in ("name", "_" * max(map(len, names)) + "name") if key not in names)
    tables["matrix"] = {corner: names} | dict(zip(names, found.value, strict=True))
    findings = _obstacles(model, written)
    if model.design.outcome and spec.family and Check.OVERDISPERSION in spec.family.checks:
        case = Case(given or fit_formula(spec, written, source))
        findings += [each for each in obstacles(case) if each.code == "assumption"]

    def blocks() -> Blocks:
        opening = introduction(model, subject=f"Correlations of {len(names):,} variables")
        return [opening, correlation_sections(tables, remarks), callouts(findings)]

    facts = {"errors": model.errors, "cluster": spec.options.get("cluster")}
    facts["notes"] = notes_of(model) + remarks
    charts = partial(pair_charts, model, found)
    return result("correlations", model, tables, findings, blocks, facts, charts)


def _check_size(count: int) -> None:
    """The table and the matrices behind it take about 16 numbers for each cell of one matrix."""
    purpose = f"A table of the {comb(count, 2):,} pairs of {count:,} variables"
    limits.require_memory(16 * count**2, purpose, "Name fewer, or group them with clusters.")


def main_effects(spec: Spec, written: Formula, source: Source) -> Model:
    """Each part as a term of its own. An outcome of many levels is just one more variable."""
    outcome, parts = outcome_variable(spec, written, source), variables_in(written)
    if outcome is not None and has_many_levels(outcome, source):
        parts.append(outcome)
        outcome = None
    return _linear(spec, replace(written, outcome=outcome, offsets=(), strata=()), parts, source)


def variables_in(written: Formula) -> list[Node]:
    """Those that a formula stratifies by, and then its predictors."""
    return list(dict.fromkeys([*written.strata, *map(variable_in, written.parts)]))


def outcome_variable(spec: Spec, written: Formula, source: Source) -> Node | None:
    """None if it has several columns. Numbers that stand for categories become a factor."""
    outcome = written.outcome
    if outcome is None or surv_in(outcome) or trials_in(outcome):
        return None
    is_code = spec.family and spec.family.outcome in CATEGORICAL
    return call("factor", outcome) if is_code and not is_categorical(outcome, source) else outcome


def _outcome_note(written: Formula) -> list[str]:
    if not (surv_in(written.outcome) or trials_in(written.outcome)):
        return []
    what = "a censored time" if surv_in(written.outcome) else "a pair of counts"
    return [
        f"{written.outcome} is left out, as {what} has no correlation. describe sets each "
        "predictor beside it."
    ]


def _as_coded(model: Model) -> Model:
    """Another library's model, with each column of its design as a variable."""
    model.require("Finding correlations", Need.ROWS)
    formula = model.design.formula
    terms = tuple(Term((Name(column.name),)) for column in model.design.columns[1:])
    return main_effects(model.spec, replace(formula, terms=terms), model.source)


def _linear(spec: Spec, formula: Formula, parts: list[Node], source: Source) -> Model:
    """Whatever the family, under the spec's errors and on its clusters' rows."""
    family = LINEAR if formula.outcome else None
    spec = replace(spec.linear, family=family, weights=spec.weights or formula.weights)
    terms = tuple(Term((part,)) for part in parts)
    return fit_formula(spec, replace(formula, terms=terms, intercept=True), source)


def has_many_levels(node: Node, source: Source) -> bool:
    if isinstance(bare(node), Chain | Unary) or not is_categorical(node, source):
        return False

    def step(batch: Batch) -> set[str]:
        coded = labels(node, batch, {})
        return {coded.levels[at] for at in np.unique(coded.codes[coded.codes >= 0])[:3]}

    def merge(left: set[str], right: set[str]) -> set[str]:
        return left if len(left) > 2 else left | right

    return len(Rows(source, names_in(node), 1).run(step, merge)) > 2


def _obstacles(model: Model, written: Formula) -> list[Finding]:
    findings = obstacles(Case(model))
    if not findings or written.intercept:
        return findings
    formula = replace(model.design.formula, intercept=False)  # It may be their only cause.
    return obstacles(Case(fit_formula(model.spec, formula, model.source)))


def _pairs(model: Model, found: Associations, ranked: Array) -> tuple[Columns, list[str]]:
    places = _strongest_first(found.value)
    first, second = np.divmod(places, len(found.names))
    partials = partials_between(model).take(places)
    tests, notes = pair_tests(model, found, first, second)
    partial_tests, more_notes = partial_p_values(model, partials, first, second)
    names = np.array(list(map(encodable, found.names)), dtype=object)
    return {
        "first": names[first],
        "second": names[second],
        "measure": found.measures(first, second),
        "value": found.strength.take(places),
        "p_value": tests.pop("p_value"),
        "spearman": ranked.take(places),
        "partial": partials,
        "partial_p_value": partial_tests,
        **tests,
    }, notes + more_notes


def _strongest_first(matrix: Array) -> Array:
    """The flat positions above the diagonal. Ties keep their order."""
    places = np.flatnonzero(~np.tri(len(matrix), dtype=bool))
    weakness = -np.abs(matrix.take(places))
    order = np.argsort(weakness)  # Several times as fast as a stable sort.
    if not (np.diff(weakness[order]) > 0).all():
        order = np.argsort(weakness, kind="stable")
    return places[order]


def _with_outcome(model: Model, found: Associations, ranked: Array) -> Columns:
    """A factor of several columns has no sign, so it gets the roots of its shares of variance."""
    design = model.design
    tests = _term_tests(model)
    # Only the ordinary F measures the sum of squares that a term adds.
    ordinary = _term_tests(replace(model, spec=Spec(LINEAR))) if model.spec.robust else tests
    gain = np.array([test.statistic * test.df for test in ordinary])
    signs = np.where(design.df == 1, np.sign(model.base.estimates[design.firsts]), 1)
    unexplained = model.deviance / model.null_deviance
    with np.errstate(all="ignore"):
        return {
            "name": list(design.labels),
            "zero_order": found.value[-1, :-1],
            "zero_order_p_value": zero_order_p_values(model, found),
            "spearman": ranked[-1, :-1],
            "partial": signs * np.sqrt(1 / (1 + model.df_residual / gain)),
            "p_value": np.array([test.p_value for test in tests]),
            "semi_partial": signs * np.sqrt(gain * unexplained / model.df_residual),
        }


def _term_tests(model: Model) -> list[Test]:
    """A column that others repeat adds nothing, which takes no refit to show."""
    design = model.design
    inference = infer(model)
    aliased = (design.df == 1) & ~model.base.estimable[design.firsts]
    untestable = Test(np.nan, 0, model.df_residual, np.nan)
    return [untestable if each else inference.quick_test([at]) for at, each in enumerate(aliased)]

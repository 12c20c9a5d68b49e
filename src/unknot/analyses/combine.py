"""Replacing a group of predictors by one score."""

from typing import Any, Literal, Unpack

import numpy as np

from unknot.analyses.shared.changes import (
    MOST_SHOWN,
    Change,
    Changed,
    next_step,
    vif_columns,
)
from unknot.analyses.shared.naming import Names, terms_named
from unknot.analyses.shared.obtain import obtain
from unknot.analyses.shared.results import callouts, introduction
from unknot.audience import advice
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.ranking import obstacles
from unknot.formula.grammar import parse
from unknot.formula.names import bind
from unknot.formula.syntax import Node, bare, call, names_in
from unknot.inference.kinds import infer
from unknot.models.model import Model, Need
from unknot.models.options import ModelOptions
from unknot.models.submodels import refit
from unknot.output.blocks import Blocks
from unknot.output.tables import Column, Columns, Table
from unknot.output.words import capital, listed, p_is, percent
from unknot.remedy.combining import combined_formula, score_of, short_label

_MADE = {
    "mean": "the mean of their z-scores, with signs aligned",
    "component": "the first principal component of their z-scores",
}
_MEANING = "The score's coefficient belongs to the group, not to any one member."


def combine(
    data: Any,
    formula: str | None = None,
    *,
    variables: Names = None,
    method: Literal["mean", "component"] = "mean",
    expression: str | None = None,
    **options: Unpack[ModelOptions],
) -> Changed:
    """What happens if some collinear predictors are replaced by one score?

    The score is the mean of their z-scores with signs aligned, their first principal component,
    or an expression of your own. It suits measures of one thing. Its coefficient is the effect
    of the group moving together, and says nothing of any one member.

    Args:
        variables: A predictor to go into the score, which rises with the first one named.
        method: mean or component.
        expression: A score of your own, such as "weight / height^2". By default it replaces the
            predictors that it names.

    Example:
        >>> import unknot as uk
        >>> model = "CAL_change ~ plaque + bleeding + age"
        >>> uk.combine(uk.example(), model, variables=["plaque", "bleeding"]).formula
        'CAL_change ~ I((scale(plaque) + scale(bleeding))/2) + age'
    """
    model = obtain(data, formula, options)
    model.require("Combining", Need.FORMULA, Need.VALUES)
    node = None if expression is None else _own_score(model, expression, method)
    terms = _members(model, variables, node)
    labels = [model.design.labels[term] for term in terms]
    facts: dict[str, Any] = {"combined": [model.design.names[at] for at in terms]}
    members: dict[str, Any] = {"term": facts["combined"], "label": labels}
    if node is None:
        score = score_of(model.base, terms, method)
        node = score.node
        facts["variance_share"] = np.mean(score.correlations**2)
        members |= {"weight": score.weights, "correlation": score.correlations}
    combined = refit(model, combined_formula(model.design, terms, node))
    if combined.n < model.n:  # The expression brought in a variable with gaps of its own.
        model = refit(combined, model.design.formula)
    before, after = Case(model), Case(combined)
    members["vif_before"] = before.inflation.essential[terms]
    facts |= {"method": method if expression is None else "expression", "score": str(node)}
    if expression is None and _is_testable(model, combined, terms):
        test = infer(model).test_against(combined)
        facts |= {
            "test_statistic": test.statistic,
            "test_df": test.df,
            "test_p_value": test.p_value,
        }
    change = Change(before, after, lambda label: short_label(label, node))
    tables: dict[str, Columns] = {"vif": change.vifs, "members": members}
    findings = obstacles(after)

    def blocks() -> Blocks:
        test = _test_text(before, after) if "test_df" in facts else None
        how = _MADE.get(facts["method"], str(bare(node)))
        return [
            introduction(model, "Combining in"),
            f"For {listed(labels)}, score is {how}.",
            _score_blocks(tables, facts.get("variance_share")),
            [change.table(), change.costs(), test, _MEANING] if model.design.outcome else None,
            next_step(combined),
            callouts(findings),
        ]

    return change.result("combine", tables, findings, blocks, facts)


def _own_score(model: Model, expression: str, method: str) -> Node:
    if method != "mean":
        raise InputError("Give a method or an expression, not both.")
    left, right = parse(expression)
    if left is not None:
        raise InputError('The expression must be text with no ~, such as "weight / height^2".')
    node = call("I", bare(bind(right, model.source, nested=True)))
    outcome = model.design.formula.outcome
    if not names_in(node):
        raise InputError(f'"{expression}" names no variable, so it would be the same in every row.')
    if outcome and (shared := set(names_in(node)) & set(names_in(outcome))):
        raise InputError(f"The expression holds {min(shared)}, as the outcome does. Leave it out.")
    return node


def _members(model: Model, variables: Names, own: Node | None) -> list[int]:
    design = model.design
    terms = terms_named(model, variables, "variables", exactly=True)
    if own and not terms:
        mains = [at for at in range(len(design.spans)) if at not in design.hierarchy.lower]
        terms = [at for at in mains if set(design.term_variables[at]) <= set(names_in(own))]
        if not terms:
            raise InputError("The expression names no predictor. Name some in variables.")
    if not own and len(terms) < 2:
        how = ', as variables=["a", "b"] or --variables a,b. `check` shows which ones are collinear'
        raise InputError(f"Name two or more predictors to combine{advice(how)}.")
    return terms


def _is_testable(before: Model, after: Model, terms: list[int]) -> bool:
    """A weighted sum of plain terms is a special case of their model."""
    design = before.design
    plain = design.hierarchy.higher.keys().isdisjoint(terms)
    return bool(design.outcome and plain and design.centring.constant) and before.rank > after.rank


def _score_blocks(tables: dict[str, Columns], held: float | None) -> Blocks:
    columns = [Column("label"), Column("vif_before", "VIF before")]
    if held is not None:
        columns.append(Column("weight", format="decimals2"))
        columns.append(Column("correlation", "r with score", "fraction"))
    return [
        Table(tables["members"], columns, most=MOST_SHOWN),
        None if held is None else f"The score holds {percent(held)} of their variance.",
        Table(tables["vif"], ["label", *vif_columns("essential_vif")], most=MOST_SHOWN),
    ]


def _test_text(before: Case, after: Case) -> str:
    inference = infer(before.judged)
    p_value = inference.test_against(after.judged if before.overdispersed else after.model).p_value
    name = inference.test_name
    if before.overdispersed:
        name = f"{before.judged.family.title} {name}"
    said = f"{capital(name)} test that the members say more than the score: {p_is(p_value)}."
    return "" if np.isnan(p_value) else said

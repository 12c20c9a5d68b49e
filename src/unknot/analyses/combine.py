"""Replacing a group of predictors by one score."""

from collections.abc import Iterable
from typing import Any, Unpack

import numpy as np

from unknot.analyses.shared.changes import (
    Changed,
    before_and_after,
    changed,
    coefficient_changes,
    costs,
    drawn_coefficients,
    next_step,
    paired,
    require_own_formula,
)
from unknot.analyses.shared.naming import Names, terms_named
from unknot.analyses.shared.obtain import obtain
from unknot.analyses.shared.results import callouts, introduction
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.ranking import obstacles
from unknot.formula.grammar import parse
from unknot.formula.names import bind
from unknot.formula.syntax import Node, bare, call, names_in
from unknot.inference.kinds import infer
from unknot.models.model import Model
from unknot.models.spec import ModelOptions
from unknot.models.submodels import refit
from unknot.output.blocks import Block, Text
from unknot.output.tables import Columns
from unknot.output.words import listed, p_is, percent
from unknot.remedy.combining import combined_formula, score_of

_MADE = {
    "mean": "the mean of their z-scores, with signs aligned",
    "component": "the first principal component of their z-scores",
}


def combine(
    data: Any,
    formula: str | None = None,
    *,
    variables: Names = None,
    method: str = "mean",
    expression: str | None = None,
    **options: Unpack[ModelOptions],
) -> Changed:
    """What happens if some overlapping predictors are replaced by one score?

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
    require_own_formula(model, "Combining")
    node = None if expression is None else _own_score(model, expression, method)
    terms = _members(model, variables, node)
    labels = [model.design.labels[term] for term in terms]
    facts: dict[str, Any] = {"combined": [model.design.formula.terms[at].name for at in terms]}
    members: dict[str, Any] = {"term": facts["combined"], "label": labels}
    if node is None:
        score = score_of(model.base, terms, method)
        node, facts["variance_share"] = score.node, np.mean(score.correlations**2)
        members |= {"weight": score.weights, "correlation": score.correlations}
    combined = refit(model, combined_formula(model.design, terms, node))
    if combined.n < model.n:  # The expression brought in a variable with gaps of its own.
        model = refit(combined, model.design.formula)
    before, after = Case(model), Case(combined)
    members["vif_before"] = before.inflation.essential[terms]
    facts |= {"method": method if expression is None else "expression", "score": str(node)}
    if expression is None and model.design.outcome:
        facts |= _loss(model, combined, terms)
    tables: dict[str, Columns] = {"vif": _vifs(before, after, node), "members": members}
    if model.design.outcome:
        table = coefficient_changes(model, combined)
        tables["coefficients"] = table | {"label": _shortened(table["label"], node)}
    findings = obstacles(after)

    def blocks() -> list[Block]:
        how = _MADE.get(facts["method"], str(bare(node)))
        said = [
            *introduction(model, "Combining in"),
            Text(f"For {listed(labels)}, score is {how}."),
        ]
        return said + _drawn(model, combined, tables, facts) + callouts(findings)

    return changed("combine", (model, combined), tables, findings, blocks, facts)


def _own_score(model: Model, expression: str, method: str) -> Node:
    if method != "mean":
        raise InputError("Give a method or an expression, not both.")
    if not isinstance(expression, str) or parse(expression)[0] is not None:
        raise InputError('The expression must be text with no ~, such as "weight / height^2".')
    node = call("I", bare(bind(parse(expression)[1], model.source, nested=True)))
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
        terms = [at for at in mains if set(design.variables_of([at])) <= set(names_in(own))]
        if not terms:
            raise InputError("The expression names no predictor. Name some in variables.")
    if not own and len(terms) < 2:
        raise InputError(
            'Name two or more predictors to combine, as variables=["a", "b"] or --variables a,b. '
            "`check` shows which ones overlap."
        )
    return terms


def _loss(before: Model, after: Model, terms: list[int]) -> dict[str, float]:
    """A weighted sum of plain terms is a special case of their model, so it can be tested."""
    if not before.design.hierarchy.higher.keys().isdisjoint(terms):
        return {}
    if not before.design.centring.constant or before.rank == after.rank:
        return {}
    test = infer(before).test_against(after)
    return {"test_statistic": test.statistic, "test_df": test.df, "test_p_value": test.p_value}


def _vifs(before: Case, after: Case, score: Node) -> Columns:
    known, terms = before.design.formula.terms, after.design.formula.terms
    places = {term: at for at, term in enumerate(known)}
    return {
        "term": [term.name for term in terms],
        "essential_vif_before": paired(before.inflation.essential, [*map(places.get, terms)]),
        "essential_vif": after.inflation.essential,
        "vif": after.inflation.vif,
        "label": _shortened(after.design.labels, score),
    }


def _shortened(labels: Iterable[str], score: Node) -> list[str]:
    return [label.replace(str(score), "score") for label in labels]


def _drawn(
    before: Model, after: Model, tables: dict[str, Columns], facts: dict[str, Any]
) -> list[Block]:
    members = tables["members"]
    shown = {"label": members["label"], "vif_before": members["vif_before"]}
    if "weight" in members:
        shown |= {"standardized": members["weight"], "value": members["correlation"]}
    headings = {"vif_before": "VIF before", "standardized": "weight", "value": "r with score"}
    said = before_and_after(shown, list(shown), headings)
    if "variance_share" in facts:
        said.append(Text(f"The score holds {percent(facts['variance_share'])} of their variance."))
    headings = {"essential_vif_before": "VIF before", "essential_vif": "after"}
    said += before_and_after(tables["vif"], ["label", *headings], headings)
    if "coefficients" in tables:
        said += drawn_coefficients(tables["coefficients"], after)
        said += costs(tables["coefficients"], before, after)
        if not np.isnan(p_value := facts.get("test_p_value", np.nan)):
            said.append(Text(f"Test that the members say more than the score: {p_is(p_value)}."))
        said.append(Text("The score's coefficient belongs to the group, not to any one member."))
    return said + next_step(after)

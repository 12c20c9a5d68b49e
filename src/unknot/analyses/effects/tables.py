"""The tables of `effects`. Where each category has an equation, they gain the column `outcome`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from unknot.analyses.shared.by_column import by_equation
from unknot.analyses.shared.labels import Labelling
from unknot.analyses.shared.results import columns_of
from unknot.contrasts.combinations import estimate_combinations
from unknot.contrasts.johnson_neyman import MOST_EFFECTS, regions
from unknot.contrasts.slopes import Question, point_label
from unknot.data.variables import Array
from unknot.inference.distributions import Test
from unknot.inference.kinds import infer
from unknot.models.equations import category_of, equations
from unknot.models.model import Model
from unknot.output.tables import Columns


def effect_table(model: Model, question: Question) -> Columns:
    rows = _weights(question)

    def table_of(equation: Model) -> Columns:
        found = infer(equation).contrast(rows)
        return {**_cases(question), **found, **model.family.scale.columns(found)}

    return {**by_equation(model, table_of), "label": _labels(question) * model.n_equations}


def joint_table(model: Model, question: Question) -> Columns:
    """For each effect, the test that it is nil in every equation."""
    rows, inference = _weights(question), infer(model)
    errors = np.array([infer(each).contrast(rows)["std_error"] for each in equations(model)])
    untested = Test(np.nan, model.n_equations, np.nan, np.nan)
    tests = [
        inference.joint_test(row[None]) if (own > 0).all() else untested
        for row, own in zip(rows, errors.T, strict=True)
    ]
    return {**_cases(question), **_test_columns(tests), "label": _labels(question)}


def _weights(question: Question) -> Array:
    points = question.points()
    return np.vstack([effect.rows(points) for effect in question.effects])


def _cases(question: Question) -> Columns:
    cases = question.cases()
    table: dict[str, Any] = {"effect": [effect.label for effect, _ in cases]}
    for count, each in enumerate(question.varied, 1):
        table["at" if count == 1 else f"at_{count}"] = [each.shown(p[each]) for _, p in cases]
    return table


def _labels(question: Question) -> list[str]:
    return [point_label(point, question.varied) or "everywhere" for _, point in question.cases()]


def region_table(model: Model, question: Question) -> Columns:
    along = question.continuous_moderator
    if not along or len(cases := question.cases(along)) > MOST_EFFECTS:
        return {}
    others = question.varied_but(along)
    found = [
        ({"outcome": category} if (category := category_of(equation)) else {})
        | {"effect": effect.label, "label": point_label(point, others), **region._asdict()}
        for equation in equations(model)
        for effect, point in cases
        for region in regions(infer(equation), effect, along, point)
    ]
    return columns_of(found)


def combination_table(model: Model, texts: Sequence[str]) -> Columns:
    def table_of(equation: Model) -> Columns:
        sums = estimate_combinations(infer(equation), texts)
        return {"name": texts, **sums, **model.family.scale.columns(sums)}

    return by_equation(model, table_of)


def test_table(model: Model, terms: Sequence[int], labels: Mapping[str, str]) -> Columns:
    design, named = model.design, Labelling(labels, {})
    return {
        "term": [design.names[at] for at in terms],
        **_test_columns(list(map(infer(model).type_ii_test, terms))),
        "label": [named.term(design, at) if labels else design.labels[at] for at in terms],
    }


def _test_columns(tests: Sequence[Test]) -> Columns:
    keys = "df", "statistic", "p_value"
    return {key: np.array([getattr(test, key) for test in tests]) for key in keys}

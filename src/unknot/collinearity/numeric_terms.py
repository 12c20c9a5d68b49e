"""The terms whose values can be read from the rows as one number."""

from collections.abc import Iterable

from unknot.formula.syntax import Name, Node
from unknot.models.model import Model, Need
from unknot.models.samples import numeric_among


def numeric_terms(model: Model, terms: Iterable[int]) -> dict[int, Node]:
    """Those such as x or log(x), and no power or product.

    Only another library can evaluate its own functions and dummies, so there it is just x.
    """
    design, terms_of = model.design, model.design.formula.terms
    simple = {
        at: terms_of[at].parts[0]
        for at in terms
        if len(terms_of[at].parts) == design.df[at] == 1
        and design.columns[design.firsts[at]].degree == 1
    }
    if not model.has(Need.FORMULA):
        simple = {at: node for at, node in simple.items() if isinstance(node, Name)}
    numeric = set(numeric_among(model, design.variables_of(simple)))
    return {at: node for at, node in simple.items() if numeric >= {*design.term_variables[at]}}

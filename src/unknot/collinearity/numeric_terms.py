"""The terms whose values can be read from the rows as one number."""

from collections.abc import Iterable

from unknot.formula.syntax import Node
from unknot.models.model import Model
from unknot.models.samples import numeric_among


def numeric_terms(model: Model, terms: Iterable[int]) -> dict[int, Node]:
    """Those such as x or log(x), and no power or product. Another library's dummy is not one."""
    design = model.design
    simple = [
        at
        for at in terms
        if len(design.formula.terms[at].parts) == design.df[at] == 1
        and design.columns[design.firsts[at]].degree == 1
    ]
    numeric = set(numeric_among(model, design.variables_of(simple)))
    readable = (at for at in simple if numeric.issuperset(design.term_variables[at]))
    return {at: design.formula.terms[at].parts[0] for at in readable}

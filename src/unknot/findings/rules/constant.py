"""Predictors that do not vary in the rows used."""

from unknot.findings.actions import formula_without, recheck
from unknot.findings.case import Case
from unknot.output.finding import Finding
from unknot.output.words import listed, plain


def constant_terms(case: Case) -> list[int]:
    """Terms that never vary, short of those that owe it to a lower-order relative."""
    regression, design = case.model.base, case.design
    if not len(regression.repeated) or case.model.n < 2:
        return []
    flat = set(regression.repeated[regression.flat].tolist())
    terms = {term for term, span in enumerate(design.spans) if flat.issuperset(span)}
    return sorted(
        term
        for term in terms
        if len(design.formula.terms[term].parts) == 1
        and terms.isdisjoint(design.hierarchy.lower.get(term, ()))
    )


def constant(case: Case) -> list[Finding]:
    if not (terms := constant_terms(case)):
        return []
    model, one = case.model, len(terms) == 1
    values = {case.design.labels[term]: _value(case, term) for term in terms}
    always = listed(f"{name} is always {value}" for name, value in values.items())
    details = [f"{always}, so {'its' if one else 'their'} effect cannot be estimated."]
    if model.missing:
        details.append("Rows with missing values were left out, and the other values may be there.")
    return [
        Finding(
            "constant",
            "serious" if case.exposure.intersection(terms) else "caution",
            case.design.variables_of(terms),
            f"{case.names(terms)} {'does' if one else 'do'} not vary in the rows used.",
            details,
            f"Check how the rows were chosen, or leave {'it' if one else 'them'} out; "
            "the fit stays the same:",
            recheck(case, formula_without(model, terms)),
            evidence={"values": values},
        )
    ]


def _value(case: Case, term: int) -> str:
    first, root = case.design.firsts[term], case.model.base.root
    for factor, level in case.design.columns[first].cell:
        return f"'{factor.names[level]}'"
    return plain(root[0, first] / root[0, 0])

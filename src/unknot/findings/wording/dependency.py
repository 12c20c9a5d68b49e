"""An exact dependency, by its cause."""

from collections.abc import Mapping

from unknot.collinearity.dependencies import Relation, sum_text
from unknot.findings.actions import action, recheck, recheck_without
from unknot.findings.case import Case
from unknot.findings.rules.dependency import Dependency, InTheData, Nested, Repeated, SparseCells
from unknot.findings.wording.advice import Advice, finding
from unknot.output.action import Action
from unknot.output.finding import Finding
from unknot.output.words import counted, listed

_LONG_SIDE = 120
"""Characters, on one side of an equation."""


def word_dependency(case: Case, found: Dependency) -> Finding:
    code = "dependency"
    match cause := found.cause:
        case Repeated():
            headline, advice = _repeated(case, cause)
        case Nested():
            headline, advice = _nested(case, cause)
        case SparseCells():
            headline, advice = _sparse(case, cause)
            code = "too_few_rows" if cause.has_slope else code
        case InTheData():
            headline, advice = _equations(found.relations), _leave_out(case, cause.spare)
    columns = sorted({at for each in found.relations for at in each.weights if at})
    names = listed(case.design.columns[at].label for at in columns)
    lost = f"{names} has"
    if len(columns) > 1:
        lost = f"The data cannot separate the effects of {names}, so they have an infinite VIF and"
    details = [f"{lost} no estimate. The other terms are unaffected."]
    figures = {"equations": [each.equation for each in found.relations]}
    return finding(code, found, headline, details, advice, figures)


def _without(case: Case, spare: list[int]) -> Action | None:
    return recheck_without(case, spare) if spare else action(case.model, "dependencies")


def _repeated(case: Case, cause: Repeated) -> tuple[str, Advice]:
    formula = case.design.formula
    term = formula.terms[cause.term]
    headline = (
        f"The formula repeats itself: {term.name} holds a column that its other terms already "
        "give, whatever the data."
    )
    if not cause.crosses_factors:
        return headline, Advice("Leave it out.", _without(case, [cause.term]))
    crossed = f"{formula.text} + {' * '.join(map(str, term.parts))}"
    return headline, Advice("Write * for :, which adds the main effects.", recheck(case, crossed))


def _nested(case: Case, cause: Nested) -> tuple[str, Advice]:
    fine, coarse = cause.fine.title, cause.coarse.title
    if len(cause.fine.levels) == len(cause.coarse.levels):
        headline = f"{case.names(sorted(cause.terms))} are one grouping under two names."
        suggestion = "Keep either one; the fit is the same."
    else:
        headline = f"{fine} is nested in {coarse}: each level of {fine} has just one {coarse}."
        suggestion = (
            f"Leaving out {coarse} changes no fit. To study {coarse} itself, leave out {fine}, and "
            f"bear in mind that rows from one {fine} may not be independent."
        )
    return headline, Advice(suggestion, _without(case, case.droppable(cause.terms)[:1]))


def _sparse(case: Case, cause: SparseCells) -> tuple[str, Advice]:
    pairs = (zip(cause.factors, cell, strict=True) for cell in cause.cells)
    cells = (" with ".join(f"{f.title} '{f.names[at]}'" for f, at in pair) for pair in pairs)
    lack = "There are too few rows for a slope in" if cause.has_slope else "No row has"
    name = case.design.labels[cause.term]
    headline = f"{lack} {listed(cells, 'or', 4)}, so {name} cannot be fully estimated."
    suggestion = "Merge the sparse levels, or leave the interaction out."
    return headline, Advice(suggestion, _without(case, case.droppable([cause.term])))


def _leave_out(case: Case, spare: list[int]) -> Advice:
    if not spare:
        return Advice("They are all protected, but one of them has to go.", _without(case, spare))
    suggestion = (
        "Leave out the one that matters least to your question. The fit is the same whichever "
        "goes, but what the others' effects mean is not."
    )
    if any(case.design.df[term] > 1 or term in case.design.hierarchy.higher for term in spare):
        suggestion = "Merge the levels involved, or leave a term out."
    return Advice(suggestion, _without(case, spare), f"Without {case.names(spare)}:")


def _equations(relations: list[Relation]) -> str:
    shown = "; ".join(map(_shortened, relations[:3]))
    if len(relations) > 3:
        shown += f", and {counted(len(relations) - 3, 'more relation')} hold,"
    return f"{shown} in every row."


def _shortened(relation: Relation) -> str:
    """Each side is cut by itself, so that what is left is still an equation."""
    if len(relation.equation) < 2 * _LONG_SIDE:
        return relation.equation
    return " = ".join(map(_first_terms, relation.sides))


def _first_terms(side: Mapping[str, float]) -> str:
    text, terms = sum_text(side), list(side.items())
    if len(text) < _LONG_SIDE:
        return text
    for count in range(1, len(terms)):
        cut = f"{sum_text(dict(terms[:count]))} {'-' if terms[count][1] < 0 else '+'} ..."
        if count > 1 and len(cut) > 103:
            break
        text = cut
    return text

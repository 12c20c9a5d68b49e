"""Spatial correlation."""

from unknot.data.column_names import names_coordinate
from unknot.findings.case import Case
from unknot.findings.rules.dependent_rows.spatial import SpatialCorrelation
from unknot.findings.wording.advice import Advice, finding
from unknot.findings.wording.refits import refit_figures, shift_in_words, try_form
from unknot.output.finding import Finding
from unknot.output.words import listed, p_is, share


def word_spatial(case: Case, found: SpatialCorrelation) -> Finding:
    statistic, p_value = found.moran
    headline = "The residuals are spatially correlated."
    if names_coordinate(found.variables[0]) is None:
        headline = (
            f"If {listed(found.variables)} are coordinates, the residuals are spatially correlated."
        )
    cost = (
        "the interval is too narrow for any predictor that is also alike in nearby rows, and "
        "location may confound its effect."
    )
    if case.goal == "predict":
        cost = "location could improve the predictions. Test them on whole areas that are held out."
    shown = (
        f"By {listed(found.variables)}, Moran's I is {share(statistic)} among nearest neighbours "
        f"({p_is(p_value)}). So {cost}"
    )
    suggestion = (
        "A spatial model, which Unknot does not fit, allows for that. Short of one, cluster the "
        "errors by a larger area."
    )
    advice = Advice(suggestion)
    if found.surface:
        lead_in = "To see how much a smooth surface in the coordinates takes up:"
        advice = Advice(suggestion, try_form(case, found.surface), lead_in)
    figures = {"kind": "spatial", "moran": statistic, "p_value": p_value}
    details = [shown, shift_in_words(case, found.surface, found.shift)]
    figures |= refit_figures(case, found.shift)
    return finding("dependent_rows", found, headline, details, advice, figures)

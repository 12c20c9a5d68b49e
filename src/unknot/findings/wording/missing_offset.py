"""Counts that should be modelled as rates."""

from unknot.findings.case import Case
from unknot.findings.forms import Form
from unknot.findings.rules.missing_offset import MissingOffset
from unknot.findings.wording.advice import Advice, finding
from unknot.findings.wording.refits import change_in_words, refit_figures, try_form
from unknot.output.finding import Finding
from unknot.output.words import counted


def word_missing_offset(case: Case, found: MissingOffset) -> Finding:
    name, rates = found.name, found.rates
    headline = f"{name} looks like the time or population at risk, but the model has no offset."
    place = " in place of its slope" if found.is_predictor else ""
    how = "better" if found.fits_better else "about as well"
    details = [f"The model fits {how} with log({name}) as an offset{place}."]
    figures: dict[str, object] = {"kind": "missing_offset", "formula": rates.design.formula.text}
    if shift := found.shift:
        figures |= refit_figures(case, shift)
        details.append(f"With it, {change_in_words(case, shift)}.")
    if found.rival:
        details.append(f"It could be {found.rival} instead, which only you can tell.")
    if empty := case.model.n - rates.n:
        figures["rows_lost"] = empty
        details.append(f"That leaves out {counted(empty, 'row')} where {name} is 0 or missing.")
    advice = Advice(
        f"If that is what it is, the offset makes each ratio one of rates per unit of {name}.",
        try_form(case, Form("offset", rates)),
        "To check that model:",
    )
    return finding("outcome_type", found, headline, details, advice, figures)

"""A floor or a ceiling effect."""

from unknot.diagnostics.outcome_shape import raw_outcome
from unknot.findings.case import Case
from unknot.findings.rules.bounds import Bound
from unknot.findings.wording.advice import Advice, finding
from unknot.findings.wording.excess_zeros import fit_of
from unknot.output.finding import Finding
from unknot.output.words import effects, p_is, percent, plain


def word_bound(case: Case, found: Bound) -> Finding:
    kind, bound, share, _ = found.shape
    side = "above" if kind == "floor" else "below"
    name = raw.name if (raw := raw_outcome(case.model)) else case.outcome
    headline = f"{name} is {plain(bound)} in {percent(share)} of the rows (a {kind} effect)."
    cost = (
        f"Each estimate then mixes two effects: on the chance of being {side} {plain(bound)}, and "
        "on the value in rows that are."
    )
    if case.goal == "predict":
        cost = f"A line takes no account of that, and can predict values beyond the {kind}."
    if shift := found.shift:
        before, after = effects([each["estimate"] for each in (shift.before, shift.after)])
        cost += (
            f" Among rows {side} {plain(bound)}, the estimate for {shift.contrast.label} is "
            f"{after} ({p_is(shift.after['p_value'])}), against {before} in all. That selects on "
            "the outcome, so it is no causal effect."
        )
    suggestion = (
        "A two-part model tells the two apart. If that is a limit of the scale or of detection, a "
        "censored (Tobit) model is better, which Unknot does not fit. For average slopes, a line "
        "will do, with robust errors."
    )
    if case.goal == "predict":
        suggestion = "Compare it with a two-part model, or cut the predictions off there."
    step = found.first_part and fit_of(case.model, found.first_part)
    lead_in = f"For a two-part model's first part, whether it is {side} {plain(bound)}:"
    advice = Advice(suggestion, step, lead_in) if step else Advice(suggestion)
    figures = {"kind": f"{kind}_effect", "bound": bound, "share": share}
    return finding("assumption", found, headline, [cost], advice, figures)

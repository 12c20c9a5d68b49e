"""Too few rows or events, or none to spare at all."""

from unknot import audience
from unknot.findings.actions import action, firth_fit
from unknot.findings.case import Case
from unknot.findings.rules.too_few_rows import Saturated, TooFewRows, blocks_of
from unknot.findings.wording.advice import Advice, finding
from unknot.models.model import Need
from unknot.output.finding import Finding
from unknot.output.words import capital, counted, plain
from unknot.remedy.overfitting import why_no_shrinkage


def word_saturated(case: Case, found: Saturated) -> Finding:
    model = case.model
    effect = (
        "With more columns than rows, some columns repeat others whatever their values, so VIFs "
        "are infinite and coefficients have no single estimate."
        if model.overfull
        else "The fit passes through every row, and leaves nothing to estimate its errors from."
    )
    sample = counted(model.n, "row")
    if case.lacks_events and not model.overfull:
        sample = counted(round(model.events), "event")
        effect = "Only events tell of hazard ratios, and these leave some of them undetermined."
    details = [effect, "That says nothing about how the predictors are related."]
    if model.source.height in (len(model.source.names), len(model.source.names) - 1):
        needed = audience.advice(
            "give its --n (in Python, use uk.matrix)", plain="the rows that it came from are needed"
        )
        details.append(f"If this is a correlation matrix, {needed}.")
    if model.missing:
        details.append(f"Missing values cost {counted(model.source.height - model.n, 'row')}.")
    columns = len(case.design.fitted) + case.design.absorbed_df
    if model.parameters:
        columns = model.rank + (columns - model.base.working.rank) * model.n_equations
    headline = f"{sample} cannot estimate {counted(columns, 'coefficient')}."
    figures = {"kind": "saturated_model", "n": model.n, "columns": columns}
    return finding("too_few_rows", found, headline, details, Advice(_ways_out(case)), figures)


def word_too_few_rows(case: Case, found: TooFewRows) -> Finding:
    count, slopes = found.count, found.coefficients
    amount = plain(count, 6)
    unit = found.unit.replace("s", "", 1) if amount == "1" else found.unit
    headline = f"Only {amount} {unit} for {counted(slopes, 'coefficient')}"
    if not case.model.has(Need.ONE_EQUATION):
        headline += " a category"
    if slopes > 1:
        headline += f": {count / slopes:.1f} each"
    if found.sparse:
        kind = "too_few_events"
        headline += f", where a rule of thumb asks for {plain(found.wanted)}"
        chance = "may be somewhat" if found.severity == "note" else "may be"
        effect = f"The {case.effect_name}s {chance} too far from 1 (sparse-data bias)."
    else:
        kind = "too_few_rows"
        measure = case.model.family.measure.name
        effect = f"Intervals then tend to be wide, VIFs high by chance, and {measure} optimistic."
    suggestion = _ways_out(case)
    if found.severity == "note" and case.goal == "explain":
        suggestion = "Say so in your report. It is no reason to leave out a confounder."
    advice = Advice(suggestion, firth_fit(case.model), "Firth's method reduces the bias:")
    can_shrink = case.model.has(Need.FORMULA, Need.OUTCOME, Need.PREDICTION, Need.OBSERVED)
    if case.goal == "predict" and can_shrink and not why_no_shrinkage(case.model):
        advice = Advice(
            _ways_out(case),
            action(case.model, "ridge", options={"firth": None, "profile": None}),
            "Shrinkage also curbs overfitting:",
        )
    figures = {"kind": kind, "count": count, "unit": found.unit, "coefficients": slopes}
    return finding("too_few_rows", found, f"{headline}.", [effect], advice, figures)


def _ways_out(case: Case) -> str:
    ways = []
    terms, blocks = range(len(case.design.spans)), blocks_of(case)
    if case.goal == "explain" and 2 * case.design.df[blocks].sum() > case.design.df.sum():
        most = f"Most of the coefficients are for {case.names(blocks)}"
        if case.model.family.two_valued:
            return (
                f"{most}. Keep it, but consider conditional logistic regression or a mixed model."
            )
        if case.model.censored:
            return f"{most}, which needs none in strata()."
    if case.droppable(terms) and len(terms) > 1:
        ways.append("choose fewer terms from what is known of the subject")
        if case.exposure:
            ways = ["leave out any covariate that cannot be a confounder"]
    others = {*terms} - {*blocks}
    if case.model.n_equations > 1:
        ways.append("merge categories that are alike")
    elif any(len(each.levels) > 2 for at in others for each in case.factors_of(at)):
        ways.append("merge levels that are alike")
    return capital(", or ".join([*ways, "gather more data"])) + "."

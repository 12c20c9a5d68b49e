"""Precision weights that the residuals contradict."""

from unknot import audience
from unknot.findings.actions import action
from unknot.findings.case import Case
from unknot.findings.rules.precision_weights import NotPrecisions
from unknot.findings.wording.advice import Advice, finding
from unknot.models.options import SAMPLING
from unknot.output.finding import Finding
from unknot.output.words import factor, p_is


def word_precision_weights(case: Case, found: NotPrecisions) -> Finding:
    headline = f"The residuals contradict taking {case.model.spec.weights} as precision weights."
    detail = (
        "Weighted residuals should then vary equally at every weight, but their variance is "
        f"{factor(found.ratio)} as large in the heavier rows as in the lighter "
        f"({p_is(found.p_value)}). The estimates stand, but their errors may be too small."
    )
    advice = Advice(
        f"If a row stands for that many identical cases, set {audience.weight_type()} to "
        "frequency. If the weights are a survey's, name its strata and cluster too.",
        action(
            case.model, "fit", options={"weight_type": SAMPLING, "errors": None, "profile": None}
        ),
        "For errors that hold whatever the variance of each row:",
    )
    figures = {"kind": "weights", "power": found.power, "ratio": found.ratio}
    return finding(
        "assumption", found, headline, [detail], advice, figures | {"p_value": found.p_value}
    )

"""What stops an ordinary fit, said again for a penalized or component fit, which it does not."""

from dataclasses import replace

from unknot.findings.case import Case
from unknot.findings.ranking import obstacles
from unknot.output.finding import Finding

_MEANINGS = {
    "too_few_rows": (
        "That holds for an ordinary fit. This one has an answer, but many others fit as well.",
        "Judge it by its error on held-out rows, and not by its coefficients.",
    ),
    "dependency": (
        "The method, and not the data, decides how their effect is divided among them.",
        "Do not read their coefficients one by one. Predict only rows that keep the relation.",
    ),
    "separation": (
        "An ordinary fit is then infinite. The method, and not the data, limits these estimates.",
        "Check that no predictor is a consequence of the outcome.",
    ),
}


def caveats(case: Case) -> list[Finding]:
    return [_softened(each) if each.code in _MEANINGS else each for each in obstacles(case)]


def _softened(finding: Finding) -> Finding:
    detail, suggestion = _MEANINGS[finding.code]
    return replace(
        finding, severity="caution", details=[detail], suggestion=suggestion, action=None
    )

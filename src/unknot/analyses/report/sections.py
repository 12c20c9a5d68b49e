"""The sections of a report: which blocks and pictures each takes, and how to read it."""

from collections.abc import Callable
from dataclasses import replace

from unknot.analyses.check.text import columns_shown, coverage, opening, overview
from unknot.analyses.report.excerpts import adapted, excerpt, pictures, remarks
from unknot.analyses.report.study import Study
from unknot.models.model import Need
from unknot.output.blocks import Block, Heading, Text

_MOST_IN_FULL = 10
_ORDINARY = "This table and all that follows use the ordinary fit, with 95% intervals."
_METHODS = "A paragraph to adapt for a paper. It names only what was run for this report."


def sections(study: Study, methods: str) -> list[Block]:
    said: list[Block] = []
    for title, write, guide in _SECTIONS:
        if blocks := write(study):
            said += [Heading(title), Text(guide, quiet=True), *blocks]
    return [*said, Heading("Methods"), Text(_METHODS, quiet=True), Text(methods)]


def _verdict(study: Study) -> list[Block]:
    checked = study.checked
    verdict = adapted(opening(study.model, checked.findings)[:1])
    found = [replace(each, command="").callout() for each in checked.findings]
    brief = [replace(each, body=[]) for each in found[_MOST_IN_FULL:]]
    absent = [Text(each, quiet=True) for each in study.left_out]
    return [*verdict, *found[:_MOST_IN_FULL], *brief, *coverage(checked.facts), *absent]


def _data(study: Study) -> list[Block]:
    said = remarks(study.model)
    if found := study.found.get("describe"):
        counts = found.blocks()[0]
        assert isinstance(counts, Heading)
        said += [Text(counts.text), *excerpt(found, ["outcome"])]  # Crude effects take its place.
    return said


def _pairs(study: Study) -> list[Block]:
    if not (found := study.found.get("correlations")):
        return []
    heatmap = pictures(found, "heatmap")
    if heatmap and not study.tangled:
        return heatmap
    return [*heatmap, *excerpt(found, ["outcome"]), *pictures(found, "scatter")]


def _model(study: Study) -> list[Block]:
    if not study.model.has(Need.ESTIMATES):
        return []
    case, found = study.case, study.found.get("fit")
    title = "Crude and adjusted effects" if case.crude else "Adjusted effects"
    heading, table, *notes = adapted(overview(case, title))
    forest = pictures(study.checked, "forest")
    whole = excerpt(found, ["predictions"], "Every coefficient") if found else []
    if study.own_inference:  # These are the figures that were asked for, so they lead.
        return [*whole, heading, table, Text(_ORDINARY, quiet=True), *notes, *forest]
    summary = [each for each in whole if isinstance(each, Text)]
    wanted = len(columns_shown(case)) < len(case.design.columns) - 1 or case.goal == "predict"
    every = [each for each in whole if wanted and not isinstance(each, Text)]
    return [heading, table, *notes, *summary, *forest, *every]


def _collinearity(study: Study) -> list[Block]:
    if not (found := study.found.get("vif")):
        return []
    said = excerpt(found, ["pooled"] * (not study.tangled), "Variance inflation factors")
    if study.tangled or not study.model.has(Need.ESTIMATES):
        said += pictures(study.checked, "vif")
    if study.tangled:
        said += pictures(study.checked, "tangles", "venn", "ellipse")
    if found := study.found.get("belsley"):
        said += pictures(found, "belsley") or excerpt(found)
    return said


def _interactions(study: Study) -> list[Block]:
    return [
        block
        for found in study.simple_effects
        for block in excerpt(found, ["sentences"])
        + pictures(found, "interaction", "johnson_neyman")
    ]


def _residuals(study: Study) -> list[Block]:
    if not (found := study.found.get("residuals")):
        return []
    misfit, swayed = study.shows("assumption"), study.shows("influential_rows")
    unneeded = ["calibration"] * (not misfit) + ["refit"] * (not swayed)
    names = {
        "logistic": ["calibration", "roc"],
        "poisson": ["fitted"],
    }.get(study.model.family.name or "", ["fitted", "distribution"])
    names += ["predictors"] * misfit + ["influence"] * (swayed or study.tangled)
    names += ["added_variable"] * (swayed or study.shows("sign_reversal"))
    return excerpt(found, unneeded, "Tests of the model's assumptions") + pictures(found, *names)


def _remedies(study: Study) -> list[Block]:
    if not (found := study.found.get("remedies")):
        return []
    return excerpt(found, ["calls"], "The options compared") + pictures(found, "forest")


_SECTIONS: list[tuple[str, Callable[[Study], list[Block]], str]] = [
    (
        "Verdict and findings",
        _verdict,
        "Each finding is one cause of trouble, the most serious first; the sections below hold the "
        "evidence. No finding means that these checks found nothing, not that the model is right.",
    ),
    (
        "The data",
        _data,
        "Check that the rows, the ranges and the reference levels are what you expect: everything "
        "below rests on them.",
    ),
    (
        "Predictors in pairs",
        _pairs,
        "A value near 1 or -1 means that two variables carry much the same information; one near "
        "0, that they have no straight-line link.",
    ),
    (
        "The model",
        _model,
        "A crude effect is that of a predictor alone, and an adjusted one holds the others fixed. "
        "Each is for one unit, or against the reference level; its interval (CI) holds the values "
        "that suit the data.",
    ),
    (
        "Collinearity",
        _collinearity,
        "Predictors that move together are hard to tell apart. That widens their intervals, by the "
        "factor shown, but does not bias the estimates.",
    ),
    (
        "Interactions",
        _interactions,
        "In an interaction, the effect of one variable depends on another. Read it from the rows "
        "here, since its coefficient alone holds only where the other is zero or at its reference.",
    ),
    (
        "Residuals, influence and fit",
        _residuals,
        "A residual is what the model misses in a row. Look for a pattern in what is missed, and "
        "for a few rows that move the estimates much more than the rest.",
    ),
    (
        "Remedies",
        _remedies,
        "These are options, and none was applied: every figure above is from the model as written.",
    ),
]

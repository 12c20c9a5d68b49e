"""The sections of a report: which blocks and pictures each takes, and how to read it."""

from collections.abc import Callable
from dataclasses import replace

from unknot.analyses.check.text import columns_shown, coverage, overview, verdict
from unknot.analyses.report.excerpts import excerpt, for_readers, pictures
from unknot.analyses.report.study import Study
from unknot.analyses.shared.cautions import cautions
from unknot.analyses.shared.results import headline, particulars
from unknot.models.families.family import Check
from unknot.models.model import Need
from unknot.output.blocks import Blocks, Section, Text, quiet

_MOST_IN_FULL = 10
_METHODS = "A paragraph to adapt for a paper. It names only what was run for this report."


def report_sections(study: Study, methods: str) -> list[Section]:
    said = [
        Section(title, title, [quiet(guide), blocks])
        for title, write, guide in _SECTIONS
        if (blocks := for_readers(write(study)))
    ]
    return [*said, Section("Methods", "Methods", [quiet(_METHODS), methods])]


def _verdict(study: Study) -> Blocks:
    title = headline(study.model, verdict=verdict(study.model, study.findings))
    callouts = [each.callout() for each in study.findings]
    return [
        Section("verdict", title, [study.checked.facts.get("answer"), callouts[:_MOST_IN_FULL]]),
        [replace(each, body=[]) for each in callouts[_MOST_IN_FULL:]],
        coverage(study.checked.facts),
        quiet(*study.left_out),
    ]


def _data(study: Study) -> Blocks:
    found = study.found.get("describe")
    notes = study.notes(each.text for each in excerpt(found, "notes") if isinstance(each, Text))
    described = excerpt(found, "variables", "suspects", "coding", "capacity")
    described += excerpt(found, "survival") + pictures(found, "survival")
    return [quiet(*particulars(study.model), *notes), cautions(study.model), described]


def _pairs(study: Study) -> Blocks:
    found = study.found.get("correlations")
    heatmap = pictures(found, "heatmap")
    if heatmap and not study.collinear:
        return heatmap
    return [heatmap, excerpt(found, "pairs"), pictures(found, "scatter")]


def _model(study: Study) -> Blocks:
    if not study.model.has(Need.ESTIMATES):
        return []
    case = study.case
    effects = overview(case, "Crude and adjusted effects" if case.crude else "Adjusted effects")
    forest = pictures(study.checked, "forest")
    found = study.found.get("fit")
    wanted = len(columns_shown(case)) < len(case.design.columns) - 1 or case.goal == "predict"
    every = excerpt(found, coefficients="Every coefficient") if wanted else None
    return [effects, excerpt(found, "summary"), forest, every, excerpt(found, "thresholds")]


def _collinearity(study: Study) -> Blocks:
    if not (found := study.found.get("vif")):
        return []
    said = excerpt(found, vif="Variance inflation factors")
    if study.collinear:
        said += excerpt(found, "by_predictor")
        said += pictures(study.checked, "vif", "tangles", "venn", "ellipse")
    elif not study.model.has(Need.ESTIMATES):
        said += pictures(study.checked, "vif")
    indices = study.found.get("belsley")
    return said + (pictures(indices, "belsley") or excerpt(indices, "indices"))


def _interactions(study: Study) -> Blocks:
    return [
        excerpt(found, "effects", "joint", "regions", "tests")
        + pictures(found, "interaction", "johnson_neyman")
        for found in study.simple_effects
    ]


def _residuals(study: Study) -> Blocks:
    found = study.found.get("residuals")
    parts = ["summary", "proportionality", "influence"]
    charts = ["proportionality"]
    charts += ["calibration", "roc"] if pictures(found, "calibration") else ["fitted"]
    if study.model.checks(Check.NORMALITY):
        charts.append("distribution")
    if study.shows("assumption"):
        parts.append("calibration")
        charts.append("predictors")
    if study.shows("influential_rows"):
        parts.append("refit")
    if study.shows("influential_rows") or study.collinear:
        charts.append("influence")
    if study.shows("influential_rows", "sign_reversal"):
        charts.append("added_variable")
    said = excerpt(found, *parts, tests="Tests of the model's assumptions")
    return said + pictures(found, *charts)


def _remedies(study: Study) -> Blocks:
    found = study.found.get("remedies")
    parts = "groups", "estimates", "moves", "recommendation"
    return excerpt(found, *parts, comparison="The options compared") + pictures(found, "forest")


_SECTIONS: list[tuple[str, Callable[[Study], Blocks], str]] = [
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
        "A crude effect is unadjusted, and an adjusted one holds the other predictors fixed. "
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

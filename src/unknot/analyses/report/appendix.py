"""The appendix of a report: which blocks and pictures each part takes, and how to read it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from string import ascii_uppercase

from unknot.analyses.report.comparisons import is_basis
from unknot.analyses.report.excerpts import excerpt, for_readers, pictures
from unknot.analyses.report.paper import Paper
from unknot.analyses.report.pictures import other_charts
from unknot.analyses.report.study import Study
from unknot.analyses.residuals.text import tests_section
from unknot.analyses.shared.by_column import in_equation
from unknot.analyses.shared.forest import AT_ZERO
from unknot.analyses.shared.results import columns_of, particulars
from unknot.models.equations import equations
from unknot.models.families.family import Check
from unknot.models.model import Model, Need
from unknot.output.blocks import Block, Blocks, Heading, Text, quiet
from unknot.output.data import records
from unknot.output.tables import Table
from unknot.output.words import listed

_LONGEST_FORMULA = 400


def appendix(paper: Paper) -> Blocks:
    parts: list[tuple[str, Blocks]] = [
        (title, [quiet(guide), _without_bases(paper.model, blocks)])
        for title, write, guide in _SECTIONS
        if (blocks := for_readers(write(paper)))
    ]
    return [
        [Heading(f"Appendix {letter}. {title}", new_page=letter == "A"), blocks]
        for letter, (title, blocks) in zip(ascii_uppercase, parts, strict=False)
    ]


def _without_bases(model: Model, blocks: Sequence[Block]) -> list[Block]:
    """A spline's coefficients mean nothing to a reader, in whichever table they have rows."""
    design = model.design
    if not (terms := [at for at in range(len(design.spans)) if is_basis(design, at)]):
        return list(blocks)
    labels = {design.columns[at].label for at in design.columns_of(terms)} - {*design.labels}
    hidden = {in_equation(each, label) for each in equations(model) for label in labels}
    curves = listed(design.labels[at] for at in terms)
    note = (
        f"The coefficients of {curves} cannot be read singly, and are only in the result's tables."
    )

    def cut(table: Table) -> Block:
        names = table.data.get("label", ())
        if hidden.isdisjoint(names):
            return table
        rows = [at for at in table.rows or range(len(names)) if names[at] not in hidden]
        return replace(table, rows=rows, notes=[*table.notes, note]) if rows else Text(note, True)

    return [cut(each) if isinstance(each, Table) else each for each in blocks]


def _data(paper: Paper) -> Blocks:
    study = paper.study
    found = study.found.get("describe")
    notes = study.notes(each.text for each in excerpt(found, "notes") if isinstance(each, Text))
    told = {*particulars(paper.model)} if paper.two else set()
    notes = [each for each in notes if each not in told]
    suspects = excerpt(found, "suspects") if study.has_suspects else None
    survival: Blocks = [paper.survival.blocks, paper.survival.chart] if paper.survival else []
    return [_names(paper), quiet(*notes), suspects, survival]


def _names(paper: Paper) -> Blocks:
    """The appendix is about the model as it was written."""
    named, names = paper.named, paper.model.design.formula.variables
    pairs = [f"{name} ({named.variable(name)})" for name in names if named.variable(name) != name]
    said = [f"The appendices use the names in the data: {listed(pairs, most=60)}."] if pairs else []
    if named.per:
        said.append("An effect in an appendix is for a single unit, unless it says otherwise.")
    return quiet(" ".join(said))


def _pairs(paper: Paper) -> Blocks:
    found = paper.study.found.get("correlations")
    heatmap = pictures(found, "heatmap")
    if heatmap and not paper.study.collinear:
        return heatmap
    return [heatmap, excerpt(found, "pairs"), pictures(found, "scatter")]


def _model(paper: Paper) -> Blocks:
    study, two = paper.study, paper.two
    if not two:
        return []
    found = study.found.get("fit")
    is_cut = two.effects.left_out or not all(each.comparisons for each in two.entries)
    every = _coefficients(paper) if found and (is_cut or study.case.goal == "predict") else None
    formula = paper.model.design.formula.text
    is_shown = paper.model.has(Need.FORMULA) and len(formula) <= _LONGEST_FORMULA
    return [
        f"Formula: {formula}" if is_shown else None,
        quiet(" ".join(particulars(paper.model))),
        excerpt(found, "summary"),
        excerpt(study.found.get("describe"), "capacity"),
        other_charts(two, has_main=not pictures(paper.validation, "calibration")),
        every,
        excerpt(found, "thresholds"),
    ]


def _coefficients(paper: Paper) -> Blocks:
    blocks = excerpt(paper.study.found["fit"], coefficients="Coefficients")
    return [blocks, quiet(AT_ZERO if paper.model.design.hierarchy.higher else None)]


def _collinearity(paper: Paper) -> Blocks:
    study = paper.study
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


def _interactions(paper: Paper) -> Blocks:
    return [each.blocks() for each in paper.interactions]


def _residuals(paper: Paper) -> Blocks:
    study = paper.study
    found = study.found.get("residuals")
    parts = ["proportionality", "influence"]
    charts = ["proportionality"]
    if not pictures(found, "calibration"):
        charts.append("fitted")
    elif not paper.validation:
        charts += ["calibration", "roc"]
    else:
        charts.append("roc")
    if study.model.checks(Check.NORMALITY):
        charts.append("distribution")
    if study.shows("assumption"):
        parts.append("calibration")
        charts.append("predictors")
    if study.shows("influential_rows"):
        parts.append("refit")
    if study.shows("influential_rows") or study.collinear:
        charts.append("influence")
    if study.shows("influential_rows"):
        charts.append("added_variable")
    summary = None if paper.validation else excerpt(found, "summary")
    return [summary, _tests(study), excerpt(found, *parts), pictures(found, *charts)]


def _tests(study: Study) -> Blocks:
    """The order of a file is nothing to tell a reader of."""
    if not (found := study.found.get("residuals")) or not excerpt(found, "tests"):
        return []
    order, rows = found.facts.get("order"), records(found.tables.columns["tests"])
    if not (rows := [each for each in rows if order or each["test"] != "durbin_watson"]):
        return []
    section = tests_section(study.model, columns_of(rows), order)
    return [replace(section, title="Tests of the model's assumptions")]


def _remedies(paper: Paper) -> Blocks:
    study = paper.study
    found = study.found.get("remedies")
    parts = "groups", "estimates", "moves", "recommendation"
    return excerpt(found, *parts, comparison="The options compared") + pictures(found, "forest")


_SECTIONS: list[tuple[str, Callable[[Paper], Blocks], str]] = [
    ("The data", _data, ""),
    (
        "Predictors in pairs",
        _pairs,
        "A value near 1 or -1 means that two variables carry much the same information; one near "
        "0, that they have no straight-line link.",
    ),
    ("The model", _model, ""),
    (
        "Collinearity",
        _collinearity,
        "Predictors that move together are hard to tell apart. That widens their intervals, by the "
        "factor shown, but does not bias the estimates.",
    ),
    (
        "Interactions",
        _interactions,
        "In an interaction, the effect of one variable depends on another. The pictures show how, "
        "over all its values.",
    ),
    (
        "Residuals, influence and fit",
        _residuals,
        "A residual is what the model misses in a row. Look for a pattern in what is missed, and "
        "for a few rows that move the estimates much more than the rest. A departure makes a "
        "finding only if it is both clear and large enough to matter.",
    ),
    (
        "Remedies",
        _remedies,
        "These are options, and none was applied: every figure above is from the model as written.",
    ),
]

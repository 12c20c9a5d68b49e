"""What adding or dropping a variable would do, as the cells beside it in the list."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf, isfinite
from typing import Any, Self

from htmltools import Tag, tags

from unknot.app.dataset import Column
from unknot.app.jobs import Job
from unknot.app.workspace import Workspace
from unknot.findings.thresholds import thresholds_from
from unknot.formula.functions import BASES
from unknot.formula.syntax import Call, names_in
from unknot.output.cells import with_interval
from unknot.output.data import records
from unknot.output.glossary import FORMATS, GLOSSARY
from unknot.output.words import counted

_Row = Mapping[str, Any]


@dataclass(frozen=True)
class Consequences:
    rows: Mapping[tuple[str | None, str | None], _Row]
    """By the coefficient's label and the variable, which is None for the model as it is."""
    coefficients: Sequence[str]
    scale: Any
    caution: str
    high_vif: float
    curved: bool
    """Whether the exposure has a basis, no one coefficient of which means anything."""
    moderated: bool

    @classmethod
    def of(cls, result: Any, high_vif: float) -> Self:
        design = result.model.design
        exposure = result.facts["exposure"]
        # A row counts only if it is just what unticking a variable would do.
        unticked = {
            design.names[at]: names[0]
            for at, term in enumerate(design.formula.terms)
            if len(names := names_in(*term.parts)) == 1
            and {*design.hierarchy.with_higher([at])} == {*design.terms_with(names)}
        }
        rows = {}
        for row in records(result.tables.columns["sensitivity"]):
            if row["change"] != "drop":
                rows[row["label"], row["term_label"] or None] = row
            elif row["term"] in unticked:
                rows[row["label"], unticked[row["term"]]] = row
        own = [at for at, name in enumerate(design.names) if name in exposure]
        parts = [part for at in own for part in design.formula.terms[at].parts]
        if any(design.hierarchy.with_higher([at])[1:] for at in range(len(design.names))):
            high_vif = inf  # Products and powers inflate VIFs harmlessly. The diagnosis judges.
        return cls(
            rows,
            [label for label, variable in rows if label and variable is None],
            result.model.family.scale,
            result.facts["caution"],
            high_vif,
            curved=any(isinstance(part, Call) and part.function in BASES for part in parts),
            moderated=len(design.hierarchy.with_higher(own)) > len(own),
        )

    def followed(self, wanted: str | None) -> str | None:
        return wanted if wanted in self.coefficients else next(iter(self.coefficients), None)

    def cells(self, coefficient: str | None, variable: str | None) -> list[Tag] | None:
        if (row := self.rows.get((coefficient, variable))) is None:
            return None
        now = self.rows[coefficient, None]
        note = row["note"]
        vif = row["max_vif"]
        if note and row["n"] is None:
            return [tags.td(note, colspan="3", class_="role", title=note)]
        effect, low, high = (row[key] for key in ("effect", "effect_low", "effect_high"))
        text, drawn, warning = "", None, None
        if coefficient and not self.curved:
            text = "cannot be estimated"
            if known := all(map(_is_number, (effect, low, high))):
                text = with_interval(effect, low, high, self.scale.is_ratio, _width(now))
                text = text.replace(" to ", "\N{NO-BREAK SPACE}to\N{NO-BREAK SPACE}")
            drawn = _interval(row, now)
            if known and _is_number(now["estimate"]) and not _is_number(row["width_ratio"]):
                warning = "with another meaning"
        if lost := row["rows_lost"]:
            warning = f"{'loses' if lost > 0 else 'regains'} {counted(abs(lost), 'row')}"
        is_high = vif is not None and vif >= self.high_vif
        return [
            tags.td(drawn, class_="figure"),
            tags.td(str(text), warning and tags.small(warning), class_="figure", title=note),
            tags.td(
                "" if vif is None else FORMATS[GLOSSARY["vif"][1]](vif),
                class_="figure high" if is_high else "figure",
                title=row["max_vif_term"],
            ),
        ]


def ask_consequences(space: Workspace, listed: Sequence[Column]) -> Job[Consequences]:
    """Only what is listed is tried."""
    dataset = space.dataset
    thresholds = space.model.question.get("thresholds")
    free = dataset.usable - {*space.draft.formula.variables, *space.design_columns}
    call = space.analysis.call("sensitivity")
    candidates = [each.name for each in listed if each.name in free]
    call = replace(call, keywords={**call.keywords, "candidates": candidates})

    def work() -> Consequences:
        return Consequences.of(call.run(dataset.source), thresholds_from(thresholds).vif)

    return space.jobs.ask(repr((call, thresholds)), "Trying each variable", work)


def _interval(row: _Row, now: _Row) -> Tag | None:
    """Over a band for the present interval, which takes the middle half of the width."""
    keys = ("ci_low", "estimate", "ci_high")
    if not all(_is_number(each[key]) for each in (row, now) for key in keys):
        return None
    if not (width := _width(now)):
        return None

    def place(value: float) -> float:
        return min(max(25 + 50 * (value - now["ci_low"]) / width, 0), 100)

    low, middle, high = (place(row[key]) for key in keys)
    no_effect = tags.i(style=f"left:{place(0):.0f}%") if 0 < place(0) < 100 else None
    style = f"--low:{low:.0f}%;--middle:{middle:.0f}%;--high:{high:.0f}%"
    return tags.span(no_effect, class_="interval", style=style, aria_hidden="true")


def _width(row: _Row) -> float:
    ends = row["ci_high"], row["ci_low"]
    return ends[0] - ends[1] if all(map(_is_number, ends)) else inf


def _is_number(value: Any) -> bool:
    return value is not None and isfinite(value)

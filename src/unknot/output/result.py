"""What every analysis returns."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from unknot.arguments import checked
from unknot.data.paths import from_here
from unknot.errors import InputError, nearest
from unknot.output.blocks import Block, Blocks, Chart, Heading, flatten
from unknot.output.data import records, to_builtins, to_csv, to_frame
from unknot.output.files import PICTURES, TEXTS, format_of, write
from unknot.output.finding import Finding
from unknot.output.images import to_image
from unknot.output.markdown import to_markdown
from unknot.output.tables import Columns, Table
from unknot.output.terminal import to_text
from unknot.output.web import to_html, to_page
from unknot.output.words import listed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SCHEMA = 1


@dataclass(frozen=True, eq=False)
class Tables(Mapping[str, Any]):
    """A result's tables by name, the main one first. Each becomes a frame when first asked for."""

    columns: Mapping[str, Columns]
    pandas: bool
    _frames: dict[str, Any] = field(default_factory=dict, init=False)

    def __getitem__(self, name: str) -> Any:
        if name not in self._frames:
            self._frames[name] = to_frame(self.columns[name], self.pandas)
        return self._frames[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def __len__(self) -> int:
        return len(self.columns)

    def __repr__(self) -> str:
        return f"<tables: {', '.join(self)}>"


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The tables, facts and findings of one analysis. Print it, display it, or `save` it."""

    kind: str
    facts: dict[str, Any]
    tables: Tables
    findings: list[Finding]
    blocks: Callable[[], Blocks]
    inputs: tuple[Path, ...] = ()
    """The files that were read, which `save` will not overwrite."""
    charts: Callable[[], Mapping[str, Chart]] = field(default=dict, kw_only=True)
    """Its pictures by name, the main one first. Nothing is computed until they are asked for."""

    @property
    def table(self) -> Any:
        """The main table: a pandas frame if the data were one, else a Polars frame."""
        return self.tables[next(iter(self.tables))]

    def to_dict(self) -> dict[str, Any]:
        """Everything, as strict JSON can hold it."""
        whole = {
            "schema": SCHEMA,
            "kind": self.kind,
            "facts": self.facts,
            "tables": {name: records(columns) for name, columns in self.tables.columns.items()},
            "findings": [finding.to_dict() for finding in self.findings],
        }
        return to_builtins(whole, strict=True)

    @checked
    def plot(self, name: str | None = None) -> "Figure":
        """The main picture, or another of `charts()` by its name, as a matplotlib figure."""
        return self._chart(name).draw()

    @checked
    def render(self, format: str = "text", *, plot: str | None = None) -> str:
        """As text, json, html, markdown, latex, or csv (which holds the main table only)."""
        _check_room(format, plot)
        match format:
            case "text":
                return to_text(self.blocks())
            case "json":
                return json.dumps(self.to_dict(), allow_nan=False)
            case "csv":
                return to_csv(next(iter(self.tables.columns.values())))
            case "html":
                return to_page(self._document(plot))
            case "markdown":
                return to_markdown(self._document(plot))
            case "latex":
                from unknot.output.latex import to_latex

                return to_latex(self._document(plot))
        raise InputError(
            f"'{format}' is not a format of text. Use {listed(TEXTS.values(), 'or')}, or save "
            "to a file."
        )

    @checked
    def save(self, path: str | os.PathLike[str], *, plot: str | None = None) -> None:
        """Write to a file whose ending gives the format. A failure leaves an old file as it was.

        Documents are .html, .docx, .tex, .md and .txt; tables are .xlsx, .csv and .json; a picture
        is .png, .svg or .pdf. `plot` names the picture to use in place of the main one.
        """
        format = format_of(path)
        _check_room(format, plot)
        write(path, lambda: self._encoded(format, plot), self.inputs)

    def _encoded(self, format: str, plot: str | None) -> bytes:
        if format == "docx":
            from unknot.output.word import to_word  # Slow to import, as is the next.

            return to_word(self._document(plot))
        if format == "xlsx":
            from unknot.output.workbook import to_workbook

            tables = (each for each in flatten(self.blocks()) if isinstance(each, Table))
            shown = [table for table in tables if table.number]
            return to_workbook(self.tables.columns, self.facts, self.findings, shown)
        if format in PICTURES.values():
            return to_image(self._chart(plot).draw(), format)
        return f"{self.render(format, plot=plot)}\n".encode()

    def _document(self, plot: str | None) -> list[Block]:
        """The blocks under a title and, if they hold no picture, with the main one."""
        blocks = list(flatten(self.blocks()))
        if isinstance(first := blocks[0], Heading):
            blocks[0] = Heading(first.text, level=1)
        else:
            blocks.insert(0, Heading(self.kind, level=1))
        if plot is not None:
            blocks.append(self._chart(plot))
        elif not any(isinstance(b, Chart) for b in blocks) and (charts := self.charts()):
            blocks.append(next(iter(charts.values())))
        return blocks

    def _chart(self, name: str | None) -> Chart:
        if not (charts := self.charts()):
            raise InputError(
                f"This result of {self.kind} has no picture. Save it as .html or .docx instead."
            )
        if name is not None and name not in charts:
            hint = nearest(name, charts)
            raise InputError(f"There is no picture '{name}' of this result. {hint}")
        return charts[name or next(iter(charts))]

    def __getstate__(self) -> dict[str, Any]:
        """Closures cannot be pickled, so a pickle holds the words as written, and no pictures."""
        said = [each for each in flatten(self.blocks()) if not isinstance(each, Chart)]
        return vars(self) | {
            "blocks": partial(list, said),
            "charts": dict,
            "inputs": from_here(self.inputs),
        }

    def __copy__(self) -> Self:
        return replace(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        facts, tables, findings = deepcopy((self.facts, self.tables, self.findings), memo)
        return replace(self, facts=facts, tables=tables, findings=findings)

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        return to_html(self.blocks())


def _check_room(format: str, plot: str | None) -> None:
    if plot is not None and format in ("text", "json", "csv", "xlsx"):
        raise InputError(
            f"The format {format} cannot hold a picture. Save it as {listed(PICTURES, 'or')}."
        )

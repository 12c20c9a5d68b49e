"""What every analysis returns."""

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from unknot.errors import InputError
from unknot.output.blocks import Block, Chart, Columns
from unknot.output.data import plain, records, to_csv, to_frame
from unknot.output.finding import Finding
from unknot.output.terminal import to_text
from unknot.output.web import to_html, to_page

SCHEMA = 1
FORMATS = {".txt": "text", ".json": "json", ".csv": "csv", ".html": "html"}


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
    blocks: Callable[[], Sequence[Block]]
    inputs: tuple[str, ...] = ()
    """The files that were read, which `save` will not overwrite."""
    charts: Callable[[], Mapping[str, Chart]] = field(default=dict, kw_only=True)
    """Its pictures by name, the main one first. Nothing is computed until one is drawn."""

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
        return plain(whole, strict=True)

    def render(self, format: str = "text") -> str:
        """As text, json, html, or csv (which holds the main table only)."""
        match format:
            case "text":
                return to_text(self.blocks())
            case "json":
                return json.dumps(self.to_dict(), allow_nan=False)
            case "csv":
                return to_csv(next(iter(self.tables.columns.values())))
            case "html":
                return to_page(f"Unknot: {self.kind}", self.blocks())
        raise InputError(f"There is no format '{format}'. Use {', '.join(FORMATS.values())}.")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write to a file whose ending gives the format. A failure leaves an old file as it was."""
        target = Path(os.path.realpath(Path(path).expanduser()))
        text = self.render(format_of(path)) + "\n"
        draft = target.with_name(f".unknot-{os.urandom(6).hex()}.tmp")
        try:
            exists = target.exists()
            if exists and any(
                Path(each).exists() and target.samefile(each) for each in self.inputs
            ):
                raise InputError(
                    f"'{path}' is the data itself. Save the result under another name."
                )
            draft.touch(target.stat().st_mode if exists else 0o666)
            draft.write_text(text, encoding="utf-8")
            draft.replace(target)
        except OSError as error:
            raise InputError(f"Cannot write '{path}': {error.strerror}.") from None
        finally:
            if os.path.lexists(draft):
                draft.unlink()

    def __getstate__(self) -> dict[str, Any]:
        """Closures cannot be pickled, so a pickle holds the words as written, and no pictures."""
        said = [each for each in self.blocks() if not isinstance(each, Chart)]
        return vars(self) | {"blocks": partial(list, said), "charts": dict}

    def __copy__(self) -> Self:
        return replace(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        facts, tables, findings = deepcopy((self.facts, self.tables, self.findings), memo)
        return replace(self, facts=facts, tables=tables, findings=findings)

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        return to_html(self.blocks())


def format_of(path: str | os.PathLike[str]) -> str:
    if (found := FORMATS.get(Path(path).suffix.lower())) is None:
        raise InputError(f"Cannot tell a format from '{path}'. End it in {', '.join(FORMATS)}.")
    return found

"""CSV, TSV and aligned text."""

import codecs
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import dropwhile

import numpy as np
import polars as pl

from unknot.audience import advice
from unknot.data.cells.numerals import Notation, find_notation
from unknot.data.formats.body import from_grid
from unknot.data.formats.bulk import LONE_RETURN, read_in_bulk
from unknot.data.formats.files import HEAD, Content
from unknot.data.formats.grids import Grid, text_frame
from unknot.data.formats.header import Header, Row, find_header
from unknot.data.formats.separators import aligned_rows, find_separator, split_rows
from unknot.data.options import Options
from unknot.data.questions import way_out, which_encoding
from unknot.data.source import Source
from unknot.errors import InputError, Question
from unknot.notes import Note

SMALL = 2**18
"""Bytes up to which Python's more forgiving reader is fast enough."""

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_SUGGESTED = (
    *(f"cp{page}" for page in (850, 874, 932, 949, *range(1250, 1258))),
    *("big5", "euc_jp", "gb18030", "mac_roman", "utf-8", "utf-16", "utf-32"),
)
"""A table has too few words to tell these apart for sure, so they are only named in advice."""
_PLAIN_ASCII = bytes(range(32, 127)) + b"\t\r\n"
_GUESSED_FROM = 2**17
_OTHER_FORMATS = r'(?i)\s*(<\?xml|<!doctype|<html|<table|%PDF|\{\\rtf|\[?\s*\{\s*"[^"\n]*"\s*:)'


@dataclass(frozen=True)
class Layout:
    """What the top of a file shows of the whole."""

    encoding: str
    header: Header
    notation: Notation
    plain: bool
    """Whether Polars would split its lines as we do."""
    cuttable: bool
    """Whether it can be cut at any newline byte, and each chunk be read by itself."""


def find_layout(content: Content, options: Options) -> Layout:
    file = content.name
    notes: tuple[Note, ...] = ()
    encoding = options.encoding or _detect(content)
    if codecs.lookup(encoding).name in ("ascii", "utf-8", "utf-8-sig"):
        encoding = "utf-8"
    elif not options.encoding:
        hint, question = _other_encoding(content.head, encoding)
        wording = "The file was read as {encoding}. If letters look wrong, {hint}."
        notes = (Note("encoding", wording, encoding=encoding, hint=hint, question=question),)
    head = content.head[:SMALL]
    if head.count(b"\n") <= 300 + (options.header_row or 0):  # Too few lines of a wide file.
        head = content.head
    small = content.size <= SMALL
    top = _lines(_decode(content, encoding) if small else head.decode(encoding, errors="replace"))
    if re.match(_OTHER_FORMATS, "\n".join(top[:5])):
        raise InputError(f"{file} is a web page, JSON or a document, not a table. Save it as CSV.")
    sep = options.sep or find_separator(top[max(0, (options.header_row or 0) - 1) :])
    if sep == " ":
        rows: Iterable[Row] = aligned_rows(_lines(_decode(content, encoding)), file)
    else:
        rows = split_rows(top, sep, file, complete=len(head) == content.size)
    header = _with_row_names(find_header(rows, options, file, "line"), sep, top)
    notation = find_notation((cell for row in header.sample for cell in row.cells), options, sep)
    # Polars would keep the quotes that follow a space.
    plain = not (sep == " " or any(f'{sep} "' in line for line in top[:200]))
    cuttable = sep != " " and b"\0" not in "\n".encode(encoding) and not LONE_RETURN.search(head)
    return Layout(encoding, replace(header, notes=notes + header.notes), notation, plain, cuttable)


def read_text(content: Content, layout: Layout) -> Source:
    quick = replace(layout, plain=layout.plain and content.size > SMALL)
    return from_grid(read_grid(content, quick), layout.header, layout.notation)


def read_grid(content: Content, layout: Layout, as_text: Mapping[int, bool] | None = None) -> Grid:
    """`as_text` has the only columns that are wanted, each with whether it must stay text."""
    if layout.encoding != "utf-8":
        data = _decode(content, layout.encoding).encode(errors="replace")
        content = replace(content, head=data[:HEAD], whole=data)
    if layout.plain and (grid := read_in_bulk(content, layout.header, layout.notation, as_text)):
        return grid
    lines = _lines(_decode(content, "utf-8"))
    if (sep := layout.notation.sep) == " ":
        return _read_by_row(aligned_rows(lines, content.name), layout.header)
    return _read_by_row(split_rows(lines, sep, content.name, content.before), layout.header)


def _detect(content: Content) -> str:
    if not content.head.translate(None, _PLAIN_ASCII):  # It spares importing the detector.
        return "ascii"
    import chardet

    found = chardet.detect(content.head, max_bytes=HEAD, include_encodings=_ENCODINGS)
    if found["encoding"] is None:
        hint, question = _other_encoding(content.head, "cp1252")
        raise InputError(
            f"Cannot read {content.name}: it is a binary file, damaged or of an unknown format. "
            f"Save it as CSV, Excel, SPSS, Stata, SAS, Parquet or Arrow or, if it is text, {hint}.",
            question,
        )
    return found["encoding"]


def _decode(content: Content, encoding: str) -> str:
    data = content.read()
    try:
        return data.decode(encoding)
    except UnicodeError as error:
        before = data[: getattr(error, "start", 0)].decode(encoding, errors="replace")
        line = content.before + len(_lines(before + "."))
        hint, question = _other_encoding(data, encoding)
        raise InputError(
            f"Line {line:,} of {content.name} is not valid {encoding}. It may be truncated. If it "
            f"has another encoding, {hint}.",
            question,
        ) from None


def _other_encoding(data: bytes, tried: str) -> tuple[str, Question]:
    """Advice that names the likeliest encoding. Figures would drown the words that show it."""
    import chardet

    first = re.search(rb"[\0\x80-\xff]", data)
    start = max(0, first.start() - 20) if first else 0
    sample = data[start : start + _GUESSED_FROM]
    if b"\0" not in sample:
        words = re.findall(rb"[A-Za-z]{0,20}[\x80-\xff][\x40-\xff]*", sample)
        sample = b" ".join(dict.fromkeys(words))
    found = chardet.detect(sample, include_encodings=_SUGGESTED)["encoding"]
    tried = codecs.lookup(tried).name
    if found is None or (likely := codecs.lookup(found).name) == tried:
        hint = advice(way_out("encoding", "NAME"), plain="choose another encoding")
        return hint, which_encoding(None, tried)
    known_as = "Shift-JIS" if likely == "cp932" else found
    return f"{way_out('encoding', likely)}, as it may be {known_as}", which_encoding(likely, tried)


def _lines(text: str) -> list[str]:
    """Not splitlines(), which also breaks at form feeds and the like, as Polars does not.

    Files that were joined have byte-order marks inside, and old DOS files end with Ctrl-Z.
    """
    text = text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")
    return text.removesuffix("\x1a").removesuffix("\n").split("\n")


def _with_row_names(header: Header, sep: str, lines: list[str]) -> Header:
    """R's write.table leaves the row names out of the header, which is then one cell short."""
    sample = header.sample
    if (
        all(len(row.cells) == len(header.names) + 1 for row in sample)
        and any(row.cells[-1] for row in sample)
        and len({row.cells[0] for row in sample}) == len(sample)
        # An unquoted decimal comma also makes one cell too many.
        and (sep != "," or lines[sample[0].line - 1].startswith('"'))
    ):
        return replace(header, names=["", *header.names])
    return header


def _read_by_row(rows: Iterable[Row], header: Header) -> Grid:
    width = len(header.names)
    frames, block, lines, skipped, widths = [], [], [], [], []
    for line, cells in dropwhile(lambda row: row.line < header.sample[0].line, rows):
        if not any(map(str.strip, cells)):
            skipped.append(line)
            continue
        lines.append(line)
        widths.append(-len(cells) if any(map(str.strip, cells[width:])) else len(cells))
        block.append(cells if len(cells) == width else (cells + [""] * width)[:width])
        if len(block) * width > 10**6:  # Python's strings take several times the room of Polars'
            frames.append(text_frame(block, width))
            block = []
    frame = pl.concat([*frames, text_frame(block, width)])
    return Grid(frame, np.array(lines), np.array(skipped), np.array(widths))

"""LaTeX tables in booktabs' style. Widths are shares of the line, so they fit any page."""

from collections.abc import Iterator, Sequence
from math import ceil

from unknot.output.latex_text import escaped, length
from unknot.output.layout import Panel, lay_out
from unknot.output.tables import DrawnColumn, Role, Table, depth, draw, is_ruled, leads_on, spans

_LINE, _NARROW_LINE = 470, 345
"""In points: that of our own page, and that of LaTeX's article, in which a table may be set."""
_SIZES = {9: r"\small", 8: r"\footnotesize", 7: r"\scriptsize"}
_MOST_LINES = 42
"""A table that is taller runs over pages."""
_LETTERS_A_LINE = 70


def to_tables(table: Table) -> str:
    """One part, or several if it is too wide. The first has the caption and the last the notes."""
    columns, notes, roles = draw(table)
    first, *later = panels = lay_out(columns, roles, _LINE, length)
    return "\n\n".join(
        _part(
            panel,
            roles,
            _caption(table) if panel is first else "",
            notes if panel is panels[-1] else [],
            floats=bool(table.number) and not later,
        )
        for panel in panels
    )


def _caption(table: Table) -> str:
    if table.number:
        return rf"\caption{{{escaped(table.caption)}}}"
    return rf"\textbf{{{escaped(table.caption)}}}" if table.caption else ""


def _part(
    panel: Panel, roles: Sequence[Role], caption: str, notes: Sequence[str], floats: bool
) -> str:
    shares = [width / max(sum(panel.widths), _NARROW_LINE) for width in panel.widths]
    kinds = (_kind(_alignment(c), share) for c, share in zip(panel.columns, shares, strict=True))
    layout = "{\n  " + "\n  ".join(kinds) + "}"
    head = [r"\toprule"]
    if any(each.heading or each.spanner for each in panel.columns):
        head += [*_spanners(panel.columns, shares), _headings(panel.columns), r"\midrule"]
    size = rf"{_SIZES[panel.points]}\setlength{{\tabcolsep}}{{0.5em}}\def\arraystretch{{1.1}}"
    small = [rf"{escaped(note)}\par" for note in notes]
    is_numbered = caption.startswith(r"\caption")
    if _height(panel, notes) > _MOST_LINES:
        above = [rf"{caption}\\"] if is_numbered else []
        lines = [
            rf"\noindent{caption}\par\nopagebreak" if caption and not is_numbered else "",
            rf"\begingroup{size}\setlength{{\LTcapwidth}}{{\linewidth}}",
            rf"\begin{{longtable}}[l]{layout}",
            *[*above, *head, r"\endfirsthead", *head, r"\endhead", r"\bottomrule", r"\endfoot"],
            *_rows(panel.columns, roles, breaks=True),
            r"\end{longtable}",
            *([r"\vspace{-\LTpost}\footnotesize\raggedright", *small] if notes else []),
            r"\endgroup",
        ]
        return "\n".join(filter(None, lines))
    lines = [
        r"\begin{table}[!htbp]" if floats else r"\medskip\noindent\begin{minipage}{\linewidth}",
        r"\expandafter\def\csname @captype\endcsname{table}" if is_numbered and not floats else "",
        caption and rf"{caption}\par\smallskip",
        size,
        rf"\begin{{tabular}}{layout}",
        *[*head, *_rows(panel.columns, roles, breaks=False), r"\bottomrule", r"\end{tabular}"],
        *([r"\par\smallskip\footnotesize\raggedright", *small] if notes else []),
        r"\end{table}" if floats else r"\end{minipage}\par\medskip",
    ]
    return "\n".join(filter(None, lines))


def _height(panel: Panel, notes: Sequence[str]) -> int:
    """In lines, erring on the tall side."""
    room = [max(width / panel.points * 1.6 - 2, 1) for width in panel.widths]
    rows = zip(*([each.heading, *each.cells] for each in panel.columns), strict=True)
    lines = sum(
        max(1, *(ceil(length(cell) / wide - 0.2) for cell, wide in zip(row, room, strict=True)))
        for row in rows
    )
    return lines + sum(ceil(length(note) / _LETTERS_A_LINE) for note in notes)


def _alignment(column: DrawnColumn) -> str:
    return (
        r"\centering" if column.centred else r"\raggedleft" if column.numeric else r"\raggedright"
    )


def _kind(alignment: str, share: float, place: str = "p") -> str:
    width = rf"\dimexpr{int(share * 1000) / 1000}\linewidth-2\tabcolsep"
    return rf">{{{alignment}\arraybackslash}}{place}{{{width}}}"


def _spanners(columns: Sequence[DrawnColumn], shares: Sequence[float]) -> list[str]:
    cells = []
    rules = []
    for text, run in spans(columns):
        kind = _kind(r"\centering", sum(int(each * 1000) for each in shares[run]) / 1000, "b")
        if text:
            cells.append(rf"\multicolumn{{{run.stop - run.start}}}{{{kind}}}{{{escaped(text)}}}")
            rules.append(rf"\cmidrule(lr){{{run.start + 1}-{run.stop}}}")
        else:
            cells += [""] * (run.stop - run.start)
    return ["\n& ".join(cells) + r" \\", "".join(rules)] if cells else []


def _headings(columns: Sequence[DrawnColumn]) -> str:
    """Those that may wrap are in boxes, so that all end on one line."""
    cells = (
        rf"\parbox[b]{{\linewidth}}{{{_alignment(each)}\strut {escaped(each.heading)}\strut}}"
        if " " in each.heading
        else escaped(each.heading)
        for each in columns
    )
    return "\n& ".join(cells) + r" \\"


def _rows(columns: Sequence[DrawnColumn], roles: Sequence[Role], breaks: bool) -> Iterator[str]:
    for at, row in enumerate(zip(*(each.cells for each in columns), strict=True)):
        first, *others = map(escaped, row)
        if is_ruled(roles, at):
            yield r"\midrule"
        elif at and (roles[at] == "heading" or roles[at - 1] == "continued"):
            yield r"\addlinespace[0.3em]"
        if roles[at] == "heading":
            first = rf"\textbf{{{first}}}"
        elif depth(roles[at]):
            first = rf"\leftskip={depth(roles[at])}em\relax {first}"
        elif first.startswith("("):  # A rule of booktabs would take it for an option.
            first = "{}" + first
        yield " & ".join([first, *others]) + (r" \\*" if breaks and leads_on(roles, at) else r" \\")

"""Numbers as people write them: decimal commas, thousands marks, currency and percent signs."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import polars as pl

from unknot.audience import advice
from unknot.data.cells.precision import EXACT, is_long
from unknot.data.options import Options
from unknot.data.questions import way_out, which_decimal_mark
from unknot.data.variables import cell_note
from unknot.errors import InputError, Question
from unknot.notes import Note, RowNumber
from unknot.shell import shell_word

_SIGN = r"(?:US\$|R\$|[$€£¥₹₩₽₺₪฿¢%％]|USD|EUR|GBP|CHF|kr\.?|zł)"
_MINUS = "[-+−–－]?"
_FIGURES = r"[.,]?\d(?:[\d.,．，'’]|\s\d{3})*(?:[eE][-+−]?\d+)?"
NUMERAL = (
    rf"^(?:{_MINUS}(?:{_SIGN}\s*)?\(?(?:{_SIGN}\s*)?{_MINUS}{_FIGURES}(?:\s*{_SIGN})?[-)]?"
    rf"|{_MINUS}(?i:inf|infinity))$"
)
"""What may be a number under some convention. Python and Polars read the pattern alike."""

is_numeral = re.compile(NUMERAL).match

# Full Unicode normalisation would not do: it turns 10² into 102.
_LOOKALIKES = {chr(0xFF10 + digit): str(digit) for digit in range(10)} | {
    "．": ".",
    "，": ",",
    **dict.fromkeys("−–－", "-"),
    **dict.fromkeys("\u00a0\u202f\u2009'’", " "),
}
_OTHER = {".": ",", ",": "."}


@dataclass(frozen=True)
class Notation:
    """How a file writes its numbers: as the user says, or else as the rest of its table shows."""

    options: Options
    sep: str = ""
    decimals: frozenset[str] = frozenset()
    """The marks that some cell uses as a decimal mark beyond doubt."""

    def of(self, name: str) -> "Notation":
        return replace(self, options=self.options.of(name))

    @property
    def decimal(self) -> str | None:
        """The decimal mark of any column that has no other mark, where that is not in question."""
        if self.options.decimal or len(self.decimals) == 1:
            return self.options.decimal or min(self.decimals)
        return "." if self.sep == "," and not self.decimals else None

    @property
    def has_decimal_commas(self) -> bool:
        if self.decimal:
            return self.decimal == ","
        return "," in self.decimals or self.sep == ";"


def find_notation(cells: Iterable[str], options: Options, sep: str = "") -> Notation:
    marked = [cell for cell in cells if "." in cell or "," in cell]
    figures = bare(pl.Series(marked, dtype=pl.String).str.strip_chars())
    point, comma = _fits(figures, "."), _fits(figures, ",")
    proofs = {".": point & ~comma, ",": comma & ~point}
    return Notation(options, sep, frozenset(mark for mark, proof in proofs.items() if proof.any()))


def bare(text: pl.Series) -> pl.Series:
    """The cells without currency and percent signs, and with any minus sign plain and in front."""
    if not text.str.contains(r"[^0-9.,+-]|-$").any():
        return text
    return (
        text.str.replace_many(_LOOKALIKES)
        .str.replace(rf"^([-+(]?){_SIGN}\s*|\s*{_SIGN}([-)]?)$", "${1}${2}")
        .str.replace(r"^\((.+)\)$|^(.+)-$", "-${1}${2}")
    )


def parse(figures: pl.Series, decimal: str) -> pl.Series:
    """Bare cells as numbers, null where they are not numbers under this decimal mark."""
    fitting = figures.set(~_fits(figures, decimal).fill_null(False), None)
    plain = fitting.str.replace_many([_OTHER[decimal], " ", decimal], ["", "", "."])
    return plain.cast(pl.Float64, strict=False)


def parse_plain(text: pl.Series, decimal: str) -> pl.Series:
    """As `parse`, several times faster, but only for cells of digits and a decimal mark."""
    if decimal == ",":
        text = text.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
    return text.cast(pl.Float64, strict=False)


def with_all_digits(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """The numbers read from some text, as integers if they are whole and too long for doubles."""
    if not is_long(numbers):
        return numbers
    rounded = numbers.cast(pl.Int128, strict=False)
    if rounded.count() < numbers.count() or (numbers != numbers.floor()).any():
        return numbers
    whole = text.cast(pl.Int128, strict=False)
    if whole.count() < numbers.count():
        digits = bare(text).str.replace(r"[.,](0{0,2}|0{4,})$", "").str.replace_all("[., ]", "")
        whole = digits.cast(pl.Int128, strict=False)
    spelt_out = (whole.cast(pl.Float64) == numbers).fill_null(False)
    if not (spelt_out & (numbers.abs() >= EXACT)).any():  # such as 1.2e+17
        return numbers
    return whole.zip_with(spelt_out, rounded)


def decimal_mark(name: str, text: pl.Series, notation: Notation) -> str:
    """The column's decimal mark, by its own cells if they show it, else by the table's."""
    if notation.options.decimal:
        return notation.options.decimal
    figures = bare(text)
    point, comma = _fits(figures, "."), _fits(figures, ",")
    points, commas = (point & ~comma).sum(), (comma & ~point).sum()
    open_cells = point & comma & figures.str.contains("[.,]")
    shown = "," if commas > points else "." if points else None
    if not open_cells.any():
        return shown or "."
    at = open_cells.arg_true()[0]
    mark = "." if "." in figures[at] else ","
    # One slip of the finger, 3,5 among 1.234 and 2.500, must not multiply the rest by 1,000.
    slip = (
        shown == _OTHER[mark]
        and 5 * max(points, commas) < open_cells.sum()
        and notation.decimals != {shown}
        and not figures.str.contains(r"[.,].*[.,]").any()
    )
    if shown and not slip and (shown == "." or mark == "," or notation.sep != "," or commas > 1):
        return shown
    if not shown:
        if text.str.contains("[$£]").any() and mark == ",":
            return "."
        whole = (point & ~figures.str.contains("[.,]") & (figures != "0")).any()
        if usual := _usual_mark(mark, notation, whole):
            return usual
    readings = figures[at].replace(",", "."), figures[at].replace(mark, "")
    typed = (
        f"If '{mark}' is the decimal mark, {way_out('decimal', mark)}; "
        f"if it separates thousands, pass --decimal {shell_word(_OTHER[mark])} instead."
    )
    question = which_decimal_mark(text[at], mark, _OTHER[mark], readings)
    raise ambiguous(name, text, at, " or ".join(readings), typed, question)


def ambiguous(
    name: str, text: pl.Series, at: int, readings: str, how: str, question: Question | None = None
) -> InputError:
    """`how` says what to do. Where there is a question, it names flags and keywords."""
    wording = "'{name}' has '{cell}' in row {row}, which can be read two ways: {readings}. {advice}"
    said = advice(how, plain="Say which is meant.") if question else how
    values = {"readings": readings, "advice": said, "question": question}
    return InputError(cell_note("ambiguous", wording, name, at, text[at], **values))


def _usual_mark(mark: str, notation: Notation, whole: bool) -> str | None:
    """The decimal mark for a column of cells like 1,234, which may have whole numbers too."""
    if notation.decimals == {"."}:
        return "."
    if notation.decimals == {","}:
        return None if notation.sep == "," and mark == "." else ","
    if notation.sep == ",":
        return "." if mark == "." or (whole and not notation.decimals) else None
    return "." if mark == "." and notation.sep != ";" and not whole else None


def _fits(figures: pl.Series, decimal: str) -> pl.Series:
    group, mark = f"[{_OTHER[decimal]} ]", f"[{decimal}]"
    lakhs = r"|[1-9][0-9]?(,[0-9]{2})+,[0-9]{3}" if decimal == "." else ""
    whole = rf"([0-9]+|[1-9][0-9]{{0,2}}({group}[0-9]{{3}})+{lakhs})"
    plain = rf"([0-9]+({mark}[0-9]*)?|{mark}[0-9]+)([eE][-+]?[0-9]+)?"
    return figures.str.contains(rf"^[-+]?({plain}|{whole}({mark}[0-9]+)?|(?i:inf|infinity))$")


def remarks(name: str, text: pl.Series, numbers: pl.Series, decimal: str) -> list[Note]:
    """What was assumed in reading these numbers. Signs that disagree are an error."""
    odd = text.str.contains(rf"{_SIGN}|[(]|-$|[{_OTHER[decimal]}]")
    if not odd.any():
        return []
    signs = text.str.extract(f"({_SIGN})")
    kinds = signs.drop_nulls().unique(maintain_order=True).to_list()
    clash = signs != kinds[0] if kinds else pl.Series([False])
    if kinds == ["%"]:
        unsigned = signs.is_null() & (numbers != 0)
        if (numbers.filter(unsigned).abs() <= 1).all():
            clash = unsigned
    if clash.any():
        one, other = signs.is_not_null().arg_true()[0], clash.arg_true()[0]
        wording = (
            "'{name}' mixes units: row {row} has '{cell}' and row {other_row} seems to be in "
            "another, with {other}. Put the whole column in one unit."
        )
        said = f"{numbers[other]:g} ('{text[other] or 'a number'}')"
        second = {"other_row": RowNumber(other), "other": said}
        raise InputError(cell_note("mixed_units", wording, name, one, text[one], **second))
    at = odd.arg_true()[0]
    wording = "In '{name}', cells like '{cell}' were read as {number:.15g}."
    return [Note("notation", wording, name=name, cell=text[at], number=numbers[at])]

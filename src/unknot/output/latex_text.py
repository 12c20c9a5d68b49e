"""Any text as LaTeX that prints it, with the fonts that every pdflatex has."""

import re
import unicodedata
from functools import cache

from unknot.output import layout
from unknot.output.words import visible

UNPRINTABLE = r"\unknotletter"
"""It takes a letter's code and the letter, and prints the code."""


def _named(letters: str, names: str, form: str) -> dict[str, str]:
    pairs = zip(letters, names.split(), strict=True)
    return {letter: form.replace("NAME", name) for letter, name in pairs}


_GREEK = _named(
    "αβγδεϵζηθικλμνξπρςστυφϕχψωΓΔΘΛΞΠΣΥΦΨΩ",
    "alpha beta gamma delta varepsilon epsilon zeta eta theta iota kappa lambda mu nu xi pi rho "
    "varsigma sigma tau upsilon varphi phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma "
    "Upsilon Phi Psi Omega",
    r"\NAME",
)
_LETTERS = {
    **{letter: rf"\{letter}" for letter in "{}%$&#_"},
    **{letter: f"${command}$" for letter, command in _GREEK.items()},
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True)),
    **_named(
        "≥≤≠≈≡∼∓∞√∑∏∂∈∝→←↔↑↓⇒′⋅",
        "geq leq neq approx equiv sim mp infty surd sum prod partial in propto rightarrow "
        "leftarrow leftrightarrow uparrow downarrow Rightarrow prime cdot",
        r"$\NAME$",
    ),
    **_named(
        "\\^~<>|\"`×÷±°µ·•†‡§¶©®™‰€£¥¢…–—‘'“”¡¿",
        "backslash asciicircum asciitilde less greater bar quotedbl asciigrave times div pm degree "
        "mu periodcentered bullet dagger daggerdbl section paragraph copyright registered "
        "trademark perthousand euro sterling yen cent ellipsis endash emdash quoteleft quotesingle "
        "quotedblleft quotedblright exclamdown questiondown",
        r"\textNAME{}",
    ),
    **_named(
        "ßæÆœŒøØłŁðÐþÞđĐı«»„‚",
        "ss ae AE oe OE o O l L dh DH th TH dj DJ i guillemotleft guillemotright quotedblbase "
        "quotesinglbase",
        r"\NAME{}",
    ),
    "[": "{[}",  # After \\ or \item, a bracket would open an option.
    "]": "{]}",
    "’": "'",
    "−": "$-$",
    "\u00a0": "~",
    "\u2044": "/",
    "\u2010": "-",
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0326\u0327\u0328",
        "` ' ^ ~ = u . \" r H v d textcommabelow c k".split(),  # noqa: SIM905
        strict=True,
    )
)
_RAISED = {"<super>": r"\textsuperscript", "<sub>": r"\textsubscript"}
_MINUS = re.compile(r"(?<![^ (\[])-(?=\.?\d|infinite)")
_LIGATURE = re.compile(r"([-,'])(?=\1)|^(?=\*)")
_APOSTROPHE = re.compile(r"(?<=\w)'(?=\w)")
_BREAK = r"\hspace{0pt}"


def escaped(text: str) -> str:
    """A long word may break anywhere, so that it cannot run off the page."""
    words = _APOSTROPHE.sub("’", _MINUS.sub("−", _normal(text))).split(" ")
    joined = " ".join(
        (_BREAK if length(word) > layout.LONGEST_WORD else "").join(map(_letter, word))
        for word in words
    )
    return _LIGATURE.sub(r"\g<0>{}", joined)


def length(text: str) -> float:
    """As `layout.length`, where some letters are printed as their codes."""
    codes = sum(_letter(each).startswith(UNPRINTABLE) for each in _normal(text))
    return layout.length(text) + 8 * codes


def _normal(text: str) -> str:
    return unicodedata.normalize("NFC", visible(text))


@cache
def _letter(letter: str) -> str:
    if letter in _LETTERS or letter.isascii():
        return _LETTERS.get(letter, letter)
    base, *marks = list(unicodedata.normalize("NFD", letter))
    if base.isascii() and base.isalpha() and all(mark in _ACCENTS for mark in marks):
        for mark in sorted(marks, key=unicodedata.combining, reverse=True):  # Those above first.
            base = f"\\{_ACCENTS[mark]}{{{base}}}"
        return base
    if base in _GREEK and marks == ["\u0301"]:
        return rf"$\acute{_GREEK[base]}$"
    if (plain := unicodedata.normalize("NFKC", letter)) != letter:
        inner = "".join(map(_letter, plain))
        command = _RAISED.get(unicodedata.decomposition(letter).partition(" ")[0])
        return f"{command}{{{inner}}}" if command else inner
    return f"{UNPRINTABLE}{{{ord(letter):04X}}}{{{letter if letter.isprintable() else ''}}}"

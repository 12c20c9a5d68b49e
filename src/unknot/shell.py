"""Words as they must be typed, so that a command can be pasted into the user's shell."""

import os
import re
import shlex
import sys

_BARE = re.compile(r"--[a-z-]+|-\d+|[\w./][\w./=+:-]*")
_POSIX_READS = re.compile(r'[`$"]|!(?![= ])|\\(?=\\|$)')
_POWERSHELL_READS = re.compile(r'["“”„]|\$[\w({?^$:]')
"""What each kind of shell still acts on between double quotes."""


def on_windows() -> bool:
    return os.name == "nt" or sys.platform == "win32"


def shell_word(word: str) -> str:
    """In double quotes wherever they will do, since cmd knows no others."""
    if _BARE.fullmatch(word):
        return word
    if not on_windows():
        return shlex.quote(word) if _POSIX_READS.search(word) else f'"{word}"'
    if _POWERSHELL_READS.search(word):  # No spelling serves both it and cmd.
        return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"
    # A last backslash would escape the quote. PowerShell halves backticks, as `as_meant` does.
    return '"' + re.sub(r"`|\\+$", r"\g<0>\g<0>", word) + '"'


def as_meant(argument: str) -> str:
    """With single backticks, if all of them came in pairs."""
    return argument if "`" in argument.replace("``", "") else argument.replace("``", "`")

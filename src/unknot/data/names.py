"""A column's name as it is typed in a formula."""

import re

# Anything beyond ASCII counts as a letter, since \w leaves out the vowel signs of many scripts.
NAME = r"(?:[A-Za-z_]|\.(?!\d)|[^\x00-\x7f\s])(?:[\w.]|[^\x00-\x7f\s])*"
_PLAIN = re.compile(NAME)


def quoted(name: str) -> str:
    if _PLAIN.fullmatch(name) and name not in ("TRUE", "FALSE", "True", "False", "."):
        return name
    return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"

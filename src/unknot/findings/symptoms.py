"""Former places."""  # TRANSITIONAL: the whole file.

from unknot.findings.wording.overlap import UNCENTRED as UNCENTRED

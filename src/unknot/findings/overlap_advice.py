"""Former places."""  # TRANSITIONAL: the whole file.

from unknot.findings.wording.overlap_advice import price as price

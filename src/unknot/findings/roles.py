"""Former places."""  # TRANSITIONAL: the whole file.

from unknot.findings.rules.overlap.roles import compared as compared
from unknot.findings.rules.overlap.roles import is_fixed_effects as is_fixed_effects
from unknot.findings.rules.overlap.roles import several_exposures as several_exposures

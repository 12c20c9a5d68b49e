"""Counts whose variance is some multiple of their mean."""

from dataclasses import replace

from unknot.models.families.family import Check
from unknot.models.families.poisson import POISSON

QUASIPOISSON = replace(
    POISSON,
    name="quasipoisson",
    title="quasi-Poisson",
    log_likelihood=None,
    checks=POISSON.checks & ~(Check.OVERDISPERSION | Check.EXCESS_ZEROS),
    fixed_dispersion=False,
    quasi_of=POISSON,
    for_events=None,
)

"""Every threshold that a finding judges by, with where it comes from."""

from collections.abc import Mapping
from dataclasses import dataclass, fields

from unknot.errors import InputError, nearest

CLEAR_DISPERSION = 2
"""Our choice: one that is more than a note, whatever rests on it."""


@dataclass(frozen=True)
class Thresholds:
    """Those marked 'simulated' were set so that sound models seldom alarm; see benchmarks/."""

    alpha: float = 0.05
    """Convention: the level at which an effect is called significant."""
    alarm: float = 0.01
    """Simulated: the chance of a false alarm that each rule may spend, after Bonferroni."""
    vif: float = 5
    """A rule of thumb: the VIF, after centring, from which terms are called collinear."""
    serious_vif: float = 10
    """A rule of thumb: the VIF from which collinearity that costs a conclusion is serious."""
    member_vif: float = 2
    """Simulated: the VIF on a group at which a term joins it, and the trigger for a model that is
    significant though no term is."""
    explained: float = 0.8
    """Simulated: the share of a term's adjusted log VIF that its explainers must give."""
    identity_r2: float = 0.999
    """Simulated: the R² in the best 85% of rows at which a formula is looked for."""
    vif_change: float = 2
    """Simulated: the factor by which a few rows must change a VIF."""
    rows_per_coefficient: float = 3
    """Our choice, just above the two a coefficient at which linear estimates still behave."""
    events_per_coefficient: float = 10
    """A rule of thumb. Below it is a note, and below half of it a caution."""
    missing_share: float = 0.2
    """Our choice. Above it is a caution, and above a quarter of it a note."""
    curvature: float = 0.05
    """Our choice: the share of what is unexplained that a square must explain."""
    variance_ratio: float = 3
    """Our choice: residual variance in the top third of fitted values against the bottom third."""
    dispersion: float = 1.5
    """Our choice: the Pearson dispersion at which Poisson errors are a fifth too small."""


def thresholds_from(given: Mapping[str, float] | None) -> Thresholds:
    known = [each.name for each in fields(Thresholds)]
    values = {}
    for name, value in (given or {}).items():
        if name not in known:
            raise InputError(f"There is no threshold named '{name}'. {nearest(name, known)}")
        try:
            values[name] = float(value)
        except (TypeError, ValueError):
            values[name] = 0
        is_share = getattr(Thresholds, name) < 1
        if not 0 < values[name] < (1 if is_share else float("inf")):
            wanted = "between 0 and 1" if is_share else "above 0"
            raise InputError(f"The threshold '{name}' must be a number {wanted}, not {value!r}.")
    return Thresholds(**values)

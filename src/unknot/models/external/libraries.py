"""Which fits of statsmodels and lifelines can be analysed.

Neither library is imported. A kind is recognised by its exact class, so that a subclass with
another meaning, such as GEE, is refused and not misread.
"""

from collections import Counter
from dataclasses import replace
from typing import Any

from unknot.errors import InputError
from unknot.models.external import lifelines
from unknot.models.external.description import ORDINARY, ExternalFit
from unknot.models.external.statsmodels import kinds as statsmodels
from unknot.output.words import listed

_SUPPORTED = (
    f"Unknot takes statsmodels' {listed(statsmodels.KINDS, most=20)}; lifelines' "
    f"{listed(lifelines.KINDS)}; and pyfixest's feols. For any other, pass its data and formula."
)


def describe_fitted(thing: Any) -> ExternalFit | None:
    """None for anything that is not a model of a library that fits them."""
    library = type(thing).__module__.partition(".")[0]
    name = type(thing).__name__
    if library == "lifelines" and name in lifelines.KINDS:
        return _renamed(lifelines.describe_lifelines(thing))
    if library == "statsmodels" and hasattr(thing, "fit") and not hasattr(thing, "params"):
        raise InputError(f"This {name} has not been fitted. Pass the result of its .fit().")
    if library == "statsmodels" and hasattr(thing, "model"):
        kind = type(thing.model).__name__
        if name.startswith(("Regularized", "L1")) or getattr(thing, "regularized", False):
            raise InputError(f"A penalized {kind} has no ordinary covariance. {ORDINARY}")
        if hasattr(thing, "constraints"):
            raise InputError(f"This {kind} was fitted under constraints. {ORDINARY}")
        if kind in statsmodels.KINDS:
            return _renamed(statsmodels.describe_statsmodels(thing))
        name = kind
    if library in ("statsmodels", "lifelines", "sklearn"):
        raise InputError(f"Cannot analyse this {name} of {library}. {_SUPPORTED}")
    return None


def _renamed(fitted: ExternalFit) -> ExternalFit:
    """Columns get R's names, unless that of a variable or of another column is the same."""
    taken = Counter([*getattr(fitted.frame, "columns", ()), *fitted.response.variables])
    taken.update(coding.name for coding in fitted.terms.values())
    terms = {
        name: coding if taken[coding.name] == 1 else coding._replace(name=name)
        for name, coding in fitted.terms.items()
    }
    names = [terms[name].name if name in terms else name for name in fitted.names]
    return replace(fitted, names=names, terms={each.name: each for each in terms.values()})

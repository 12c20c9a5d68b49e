"""The families by name. Each is one file, and nothing else needs to know of it."""

from unknot.errors import InputError, nearest
from unknot.models.families.cox import COX
from unknot.models.families.family import Family
from unknot.models.families.gamma import GAMMA
from unknot.models.families.linear import LINEAR
from unknot.models.families.logistic import LOGISTIC
from unknot.models.families.multinomial import MULTINOMIAL
from unknot.models.families.negative_binomial import NEGATIVE_BINOMIAL
from unknot.models.families.ordinal import ORDINAL
from unknot.models.families.poisson import POISSON
from unknot.models.families.quasibinomial import QUASIBINOMIAL
from unknot.models.families.quasipoisson import QUASIPOISSON

_GLMS = (LINEAR, LOGISTIC, QUASIBINOMIAL, POISSON, QUASIPOISSON, NEGATIVE_BINOMIAL, GAMMA)
FAMILIES = {each.name: each for each in (*_GLMS, ORDINAL, MULTINOMIAL, COX)}
_R_NAMES = {"gaussian": LINEAR, "binomial": LOGISTIC}
_HINTS = {"logit": LOGISTIC.name, "ols": LINEAR.name, "coxph": COX.name, "survival": COX.name}
_HINTS |= dict.fromkeys(["nb", "negbin", "nbreg", "glm.nb"], NEGATIVE_BINOMIAL.name)


def family_named(name: str) -> Family:
    key = name.lower()
    if family := (FAMILIES | _R_NAMES).get(key):
        return family
    raise InputError(f"There is no family '{name}'. {nearest(_HINTS.get(key, key), FAMILIES)}")


def quasi_of(family: Family) -> Family | None:
    """The family that fits the same estimates, but takes its dispersion from the data."""
    quasi = {each.quasi_of.name: each for each in FAMILIES.values() if each.quasi_of}
    return quasi.get(family.name)

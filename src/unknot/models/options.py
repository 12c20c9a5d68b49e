"""The options of a model. They are declared here, and every analysis and command takes them."""

from collections.abc import Iterable
from typing import Annotated, TypedDict

from unknot.arguments import Option
from unknot.models.families import FAMILIES

ORDINARY = "ordinary"
HAC = "HAC"
ERRORS = (ORDINARY, "HC0", "HC1", "HC2", "HC3", HAC)
WEIGHT_TYPES = PRECISION, FREQUENCY, SAMPLING = "precision", "frequency", "sampling"


class ModelOptions(TypedDict, total=False):
    """One that is left out, or None, keeps its default or a fitted model's own value."""

    family: Annotated[
        str | None,
        Option(
            "By default the outcome decides: logistic for two values, ordinal or multinomial for "
            "more categories, cox for Surv(time, status), and else linear.",
            tuple(FAMILIES),
        ),
    ]
    weights: Annotated[
        str | None, Option("A column of weights, of the type that weight_type says.")
    ]
    weight_type: Annotated[
        str | None,
        Option(
            "Whether the weights are inverse variances, counts of identical cases, or a survey's. "
            "Needed where the data do not show it.",
            WEIGHT_TYPES,
        ),
    ]
    subset: Annotated[
        str | None,
        Option(
            """A condition that picks the rows, such as "age >= 18 & sex == 'F'". In a survey """
            "it is a domain."
        ),
    ]
    offset: Annotated[
        str | None,
        Option("A column or expression added to the linear predictor, such as log(time)."),
    ]
    errors: Annotated[
        str | None,
        Option(
            "Standard errors. HC3 allows for unequal variance, and HAC for autocorrelation too. "
            "With cluster, HC2 and HC3 correct for few clusters.",
            ERRORS,
        ),
    ]
    cluster: Annotated[
        str | Iterable[str] | None,
        Option(
            "A column of ids whose rows may be correlated: a patient, or a survey's unit. Several "
            "give multi-way clusters, and site:id is one id made of two columns."
        ),
    ]
    time: Annotated[
        str | None, Option("A column of dates or numbers that orders the rows, for HAC and folds.")
    ]
    lags: Annotated[int | None, Option("The lags of HAC errors; by default Newey and West's rule.")]
    strata: Annotated[
        str | None,
        Option("The column of a survey's strata. Any weights are then sampling weights."),
    ]
    impute: Annotated[
        int | None, Option("The number of multiple imputations of missing predictors, such as 20.")
    ]
    firth: Annotated[
        bool | None, Option("Use Firth's penalized likelihood, which is finite under separation.")
    ]
    profile: Annotated[
        bool | None, Option("Give profile-likelihood intervals and tests in place of Wald's.")
    ]
    level: Annotated[float | None, Option("The confidence level of intervals; 0.95 by default.")]

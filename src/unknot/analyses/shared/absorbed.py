"""What every analysis says of absorbed fixed effects."""

from collections.abc import Iterator
from typing import Any

from unknot.models.model import Model
from unknot.output.words import counted, listed

ABSORBED_SHARE = (
    "Absorbed is the share of a term's variance that the fixed effects take. Its estimate rests on "
    "the rest, which is all that its VIF describes."
)


def absorbed_facts(model: Model) -> dict[str, Any]:
    if not (absorbed := model.design.absorbed):
        return {}
    return {
        "absorbed": {factor.name: factor.levels for factor in absorbed.factors},
        "absorbed_df": absorbed.df,
        "n_singletons": absorbed.singletons,
    }


def absorbed_sentences(model: Model) -> Iterator[str]:
    if not (absorbed := model.design.absorbed):
        return
    factors = listed(f"{each.name} ({counted(each.levels, 'level')})" for each in absorbed.factors)
    yield (
        f"Fixed effects of {factors} are absorbed, so every estimate, VIF and correlation is "
        "within them."
    )
    if count := absorbed.singletons:
        have = "has an effect to itself" if count == 1 else "have an effect to themselves"
        yield (
            f"{counted(count, 'row')} {have} (singletons) and cannot bear on any slope. fixest "
            "drops such rows; here they stay, and errors and df are the same as without them."
        )
    if absorbed.redundant:
        yield (
            "The factors are nested or not connected, which makes "
            f"{counted(absorbed.redundant, 'level')} redundant. As in fixest, the residual df take "
            "no account of that, so ordinary errors are larger than lm would give."
        )

"""What the families of categorical outcomes share."""

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.design.design import Design
from unknot.engine.block import DesignBlock
from unknot.engine.passes import Rows
from unknot.errors import InputError


def codes_in(block: DesignBlock) -> Array:
    return block.outcome.astype(np.intp)


def category_weights(design: Design, rows: Rows) -> Array:
    """The total weight of each category."""
    assert design.outcome
    assert design.outcome.categories
    names = design.outcome.categories.names

    def step(batch: Batch) -> Array:
        block = design.code(batch)
        return np.bincount(codes_in(block), block.prior, len(names))

    weights = rows.run(step)
    if not weights.all():
        raise InputError(
            f"No row that is used has {design.outcome.title} = '{names[weights.argmin()]}', and an "
            "empty category cannot be modelled. Merge it with another."
        )
    return weights

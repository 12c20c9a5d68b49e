"""Dropping terms until no VIF is above a limit."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Unpack

import numpy as np

from unknot.analyses.prune.text import exceeded_limits, pruning_blocks, steps_table
from unknot.analyses.select.function import marked_as_selected
from unknot.analyses.shared.changes import Change, Changed
from unknot.analyses.shared.naming import Names, terms_named
from unknot.analyses.shared.obtain import obtain
from unknot.collinearity.identities.stored_powers import with_stored_powers
from unknot.data.subsets import as_frame, without_columns
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.ranking import obstacles
from unknot.models.model import Model, Need
from unknot.models.options import ModelOptions
from unknot.output.finding import Finding
from unknot.remedy.pruning.dropping import Rules
from unknot.remedy.pruning.prune import prune_model


@dataclass(frozen=True, eq=False, repr=False)
class Pruned(Changed):
    """A pruned model, with its `formula` and `data`. Any other analysis takes it as it is."""

    make_data: Callable[[], Any] = field(kw_only=True)
    rules: Rules = field(kw_only=True)
    full: Model | None = field(kw_only=True)
    """The model before pruning, if the outcome had a say, so that a validation can repeat it."""

    @cached_property
    def data(self) -> Any:
        """Every row of the frame or array that was given, less the dropped variables.

        From a file or a fitted model, it is a frame of the variables that are still used.
        """
        return self.make_data()

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"data": self.data, "make_data": None}


def prune(
    data: Any,
    formula: str | None = None,
    *,
    max_vif: float = 5,
    keep: Names = None,
    prefer: Names = None,
    max_correlation: float | None = None,
    by_outcome: bool = False,
    **options: Unpack[ModelOptions],
) -> Pruned:
    """Which terms must go for every VIF to be within a limit?

    Drops the term with the largest VIF after centring, measures again, and repeats. A factor leaves
    whole, and a variable takes its powers and interactions with it. The order of the columns
    does not matter. A drop changes what the other coefficients mean, so protect the exposure and
    its confounders with keep.

    Args:
        max_vif: The largest VIF to allow, after any centring.
        keep: A term that must stay. What is collinear with it is dropped instead.
        prefer: A term to favour, the most wanted first. It goes only if dropping all that are
            wanted less would not bring it within the limit.
        max_correlation: Also drop one of each pair of terms that correlate more than this.
        by_outcome: Of the terms over the limit, drop the one that alone explains least of the
            outcome. The p-values that follow ignore this choice.

    Example:
        >>> import unknot as uk
        >>> pruned = uk.prune(uk.example(), "CAL_change ~ CAL + PPD + GMP + age", keep="PPD")
        >>> pruned.facts["dropped"], pruned.formula
        (['CAL'], 'CAL_change ~ PPD + GMP + age')
    """
    model = with_stored_powers(obtain(data, formula, options))
    model.require("Pruning", Need.SUBMODELS)
    if isinstance(prefer, set | frozenset):
        raise InputError("prefer is an order, which a set does not have. Pass a list.")
    protected = tuple(terms_named(model, keep, "keep", exactly=True))
    preferred = tuple(terms_named(model, prefer, "prefer", exactly=True))
    rules = Rules(max_vif, protected, preferred, max_correlation, by_outcome)
    pruning = prune_model(model, rules)
    if by_outcome and any(step.reason != "constant" for step in pruning.steps):
        marked = marked_as_selected(pruning.model.design.formula)
        pruning = replace(pruning, model=pruning.model.annotated(marked))
    kept = pruning.kept
    before, after = Case(model), Case(pruning.model)
    change = Change(before, after)
    names = model.design.names
    tables = {"steps": steps_table(model, pruning.steps), "vif": change.vifs}
    exceeded = exceeded_limits(after, pruning.rules)
    left = obstacles(after) if kept else []
    cured = _cured(obstacles(before), left) if pruning.steps else []
    facts = {
        "kept": [names[term] for term in kept],
        "dropped": [names[term] for term in pruning.dropped],
        "max_vif": max_vif,
        "max_correlation": max_correlation,
        "largest_vif": np.fmax.reduce(change.vifs["essential_vif"], initial=np.nan),
        "met": not exceeded,
    }
    if by_outcome:
        facts["by_outcome"] = True
        tables["steps"] = {**tables["steps"], "alone": np.array(pruning.relevance)[pruning.dropped]}
    findings = [*exceeded, *left]
    blocks = partial(pruning_blocks, change, pruning.steps, rules, tables, findings, cured)
    made = change.result("prune", tables, [*findings, *cured], blocks, facts)
    make_data = partial(_data, data, model, pruning.model)
    return Pruned(
        **vars(made), make_data=make_data, rules=rules, full=model if by_outcome else None
    )


def _cured(earlier: list[Finding], left: list[Finding]) -> list[Finding]:
    """What was wrong before pruning and is no longer, as notes."""
    return [
        replace(each, severity="note", details=[], suggestion="Pruning removed this.", action=None)
        for each in earlier
        if not any(
            each.code == other.code and set(other.variables) <= set(each.variables)
            for other in left
        )
    ]


def _data(given: Any, before: Model, after: Model) -> Any:
    if not before.has(Need.FORMULA, Need.VALUES):
        raise InputError("The pruned data need the data: pass them, and select facts['kept'].")
    used = after.design.formula.variables
    gone = set(before.design.formula.variables) - set(used)
    rest = without_columns(given, before.source.observed, gone)
    return as_frame(before.source.observed, used) if rest is None else rest

"""The steps of a pruning, and any limit that it could not meet, as a table and in words."""

from collections.abc import Mapping, Sequence

import numpy as np

from unknot.analyses.select.function import SELECTED
from unknot.analyses.shared.changes import MOST_SHOWN, Change, next_step, vif_columns
from unknot.analyses.shared.results import callouts, introduction
from unknot.analyses.shared.shares import measure_name
from unknot.findings.case import Case
from unknot.models.model import Model
from unknot.output.blocks import Blocks, Section, quiet
from unknot.output.finding import Finding
from unknot.output.tables import Column, Columns, Table
from unknot.output.words import counted, listed, number, plain, share
from unknot.remedy.pruning.dropping import Rules, Step, least_vifs
from unknot.remedy.pruning.ties import Ties

_MEANING = (
    "A dropped term is no longer held fixed, so the others take over its share of the effect. If "
    "it is a confounder, a smaller error has been bought with bias: protect it with keep."
)
_TIES = (
    "Of tied terms, the one to go is that with fewer columns, then that most like the others, then "
    "the last by name. To choose for yourself, use prefer or keep."
)
_BY_OUTCOME = (
    "Of the terms over the limit, the one to go is that which alone explains least of the outcome "
    "({}), unless keep or prefer decides."
)
_ADVICE = "Protect fewer terms, raise the limit, or keep the model and accept wider intervals."


def steps_table(model: Model, steps: Sequence[Step]) -> Columns:
    names = model.design.names
    return {
        "step": np.arange(1, len(steps) + 1),
        "term": [names[step.term] for step in steps],
        "vif": np.array([step.vif for step in steps]),
        "reason": [step.reason for step in steps],
        "partner": [None if step.partner is None else names[step.partner] for step in steps],
        "correlation": np.array([step.correlation for step in steps]),
        "tied_with": [[names[term] for term in step.tied] for step in steps],
        "label": [model.design.labels[step.term] for step in steps],
        "text": [_why(model, step) for step in steps],
    }


def _why(model: Model, step: Step) -> str:
    labels = model.design.labels
    partner = "the others" if step.partner is None else labels[step.partner]
    match step.reason:
        case "constant":
            return "never varies" + (" within the fixed effects" if model.design.absorbed else "")
        case "hierarchy":
            return f"leaves with {partner}"
        case "correlation":
            return f"correlates {share(step.correlation)} with {partner}"
        case "dependency":
            why = "too few rows" if model.overfull else "exact dependency"
        case "keep":
            why = f"inflates {partner}, which is protected"
        case "prefer":
            why = f"inflates {partner}, which is preferred"
        case _:
            why = f"most collinear with {partner}"
    tied = [labels[term] for term in step.tied]
    rivals = listed(tied) if len(tied) <= 3 else f"{', '.join(tied[:2])} and others"
    return f"{why}; tied with {rivals}" if tied else why


def pruning_blocks(
    change: Change,
    steps: Sequence[Step],
    rules: Rules,
    tables: Mapping[str, Columns],
    findings: Sequence[Finding],
    cured: Sequence[Finding],
) -> Blocks:
    model = change.before.model
    vifs = tables["vif"]["essential_vif"]
    kept = f"{len(vifs):,} of {counted(len(model.design.spans), 'term')}"
    said: list[Blocks] = [introduction(model, "Pruning", f". Kept {kept}.")]
    is_weighted = model.estimator.iterative and (model.converged or change.after.model.converged)
    if is_weighted and model.family.joint:
        said.append(quiet("VIFs are from each fit's information matrix."))
    elif is_weighted:
        said.append(quiet("VIFs use each fit's weights, as car::vif does."))
    if np.isfinite(vifs).any() and not rules.exceeded(vifs).any():
        lead = "The largest VIF is now" if steps else "Nothing was dropped: the largest VIF is"
        said.append([f"{lead} {number(np.nanmax(vifs))}; the limit is {plain(rules.max_vif)}."])
    if steps:
        notes = [f"Before pruning: {each.headline}" for each in cured[:3]]
        if any(step.tied for step in steps):
            notes.append(_TIES)
        columns = [Column("step"), Column("label", "dropped"), Column("vif"), Column("text", "why")]
        if rules.by_outcome:
            columns.insert(3, Column("alone", "explains alone"))
            notes.append(_BY_OUTCOME.format(measure_name(model)))
        said.append([Table(tables["steps"], columns, notes=notes, most=MOST_SHOWN)])
    if len(vifs):
        said.append([Section("kept", "Kept", [_kept(tables["vif"], rules, bool(steps))])])
    if steps and model.design.outcome:
        said.append([change.table(), change.costs(), _MEANING])
    if SELECTED in change.after.design.formula.notes and SELECTED not in model.design.formula.notes:
        said.append([str(SELECTED)])
    return [said, next_step(change.after.model) if steps else None, callouts(findings)]


def _kept(table: Columns, rules: Rules, changed: bool) -> Table:
    note = None
    if (rules.exceeded(table["vif"]) & ~rules.exceeded(table["essential_vif"])).any():
        note = (
            "These VIFs are after centring. Before it they reach "
            f"{number(np.nanmax(table['vif']))}, but that comes from the coding of powers and "
            "products, and is no reason to drop a term."
        )
    columns = vif_columns("essential_vif", changed)
    return Table(table, ["label", *columns], notes=[note], most=MOST_SHOWN)


def exceeded_limits(case: Case, rules: Rules) -> list[Finding]:
    """Those that terms which must stay break. The case and the rules are of the pruned model."""
    if not (rules.keep or rules.exempt or case.model.base.intercept_terms):
        return []
    over = np.flatnonzero(rules.exceeded(case.inflation.essential)).tolist()
    exempt = [term for term in over if term in rules.exempt]
    protected = [term for term in over if term not in exempt]
    return [*_inflated(case, rules, protected), *_correlated(case, rules), *_exempt(case, exempt)]


def _exempt(case: Case, terms: list[int]) -> list[Finding]:
    if not terms:
        return []
    vifs = case.inflation.essential[terms]
    headline = f"Pruning keeps {case.names(terms)}, at a VIF of {number(vifs.max())}."
    why = (
        "A power or product is correlated with its own variable, for which the factors now stand. "
        "That is no reason to drop it."
    )
    variables = case.design.variables_of(terms)
    return [Finding("coding", "note", variables, headline, [why], evidence={"vif": vifs})]


def _inflated(case: Case, rules: Rules, over: list[int]) -> list[Finding]:
    if not over:
        return []
    least = least_vifs(case.model.geometry, rules.protected(case.model.base))
    floors = listed((f"{number(least[t])} for {case.design.labels[t]}" for t in over), most=5)
    stay = "stays" if len(over) == 1 else "stay"
    why = (
        "The protected terms are collinear. Even with every other term gone, the VIF would "
        f"be {floors}."
    )
    advice = _ADVICE
    if not set(over).isdisjoint(holders := case.model.base.intercept_terms):
        why = f"The intercept is implied by {case.names(holders)}, which pruning therefore keeps."
        advice = "To let it choose among them, give the model an intercept of its own."
    headline = f"{case.names(over)} {stay} above a VIF of {plain(rules.max_vif)}."
    evidence = {"essential_vif": case.inflation.essential[over], "least_vif": least[over]}
    variables = case.design.variables_of(over)
    return [Finding("overlap", "caution", variables, headline, [why], advice, evidence=evidence)]


def _correlated(case: Case, rules: Rules) -> list[Finding]:
    if rules.max_correlation is None:
        return []
    ties = Ties(case.model.base)
    if not len(pairs := ties.pairs_above(rules.max_correlation)):
        return []
    shown = (f"{case.names(pair, 'with')} ({share(ties.correlations[*pair])})" for pair in pairs)
    limit = plain(rules.max_correlation)
    headline = f"Protected terms correlate above {limit}: {listed(shown, most=5)}."
    evidence = {"correlations": ties.correlations[*pairs.T]}
    variables = case.design.variables_of(np.unique(pairs).tolist())
    return [Finding("overlap", "caution", variables, headline, [], _ADVICE, evidence=evidence)]

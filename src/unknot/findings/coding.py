"""A large VIF that only the coding of powers and products has made."""

from dataclasses import replace

import numpy as np

from unknot.findings.case import Case
from unknot.findings.commands import command
from unknot.formula.functions import BASES
from unknot.formula.syntax import Call, Chain, Name, Node, Unary, call
from unknot.formula.terms import Term
from unknot.output.finding import Finding
from unknot.output.words import number


def coding(case: Case) -> list[Finding]:
    vif, essential, design = case.inflation.vif, case.inflation.essential, case.design
    large = np.isfinite(vif) & (vif >= case.limits.vif) & (essential < case.limits.vif)
    terms = np.flatnonzero(large & (vif >= case.limits.vif_change * essential)).tolist()
    if not terms or not design.formula.intercept:
        return []
    formula = _centred(case, set(design.variables_of(terms)))
    remedy = "Centring" if formula else "Another coding of the levels"
    return [
        Finding(
            "coding",
            "note",
            design.variables_of(terms),
            f"The high VIF of {case.names(terms)} comes from coding, not from the data.",
            [
                f"It reaches {number(vif[terms].max())} as written, but only "
                f"{number(essential[terms].max())} in essence: a power or a product resembles its "
                "own parts whenever zero, or the reference level, is not central."
            ],
            f"Nothing needs fixing. {remedy} would lower it, and change no fitted value"
            + (":" if formula else ". To see both figures:"),
            command(case.model, "vif", formula),
            evidence={"vif": vif[terms], "essential_vif": essential[terms]},
        )
    ]


def _centred(case: Case, names: set[str]) -> str | None:
    """The formula with `center()` around each variable for which that changes no fit."""
    design, safe = case.design, set(names)
    for column, centred in zip(design.columns, design.centring.centred, strict=True):
        safe -= {
            b.node.name for b, _ in column.powers if b not in centred and isinstance(b.node, Name)
        }

    def rewritten(node: Node) -> Node:
        match node:
            case Name(name) if name in safe and node not in design.factors:
                return call("center", node)
            case Chain(operands, operators) if set(operators) <= {"*", "^"}:
                return Chain(tuple(map(rewritten, operands)), operators)
            case Unary("(", inner):
                return Unary("(", rewritten(inner))
            case Call(function, ((key, inner), *rest)) if function in {"I", *BASES}:
                return Call(function, ((key, rewritten(inner)), *rest))
        return node

    terms = tuple(Term(tuple(map(rewritten, term.parts))) for term in design.formula.terms)
    centred_text = str(replace(design.formula, terms=terms))
    return centred_text if centred_text != str(design.formula) else None

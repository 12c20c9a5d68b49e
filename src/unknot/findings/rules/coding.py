"""A large VIF that only the coding of powers and products has made."""

import numpy as np

from unknot.findings.actions import command
from unknot.findings.case import Case
from unknot.output.finding import Finding
from unknot.output.words import number
from unknot.remedy.centring import centred_formula


def coding(case: Case) -> list[Finding]:
    vif, essential, design = case.inflation.vif, case.inflation.essential, case.design
    large = np.isfinite(vif) & (vif >= case.limits.vif) & (essential < case.limits.vif)
    terms = np.flatnonzero(large & (vif >= case.limits.vif_change * essential)).tolist()
    if not terms or not design.centring.constant:
        return []
    centred = centred_formula(design, design.variables_of(terms))
    formula = centred.text if centred else None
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

"""Many rows lost to missing values."""

from unknot.design.screening import OUTSIDE_SUBSET, ZERO_WEIGHT, missing_as_level
from unknot.findings.case import Case
from unknot.findings.actions import formula_without, recheck
from unknot.output.finding import Finding
from unknot.output.words import listed, percent


def missing_rows(case: Case) -> list[Finding]:
    model = case.model
    lacking = dict(sorted(model.lacking.items(), key=lambda item: (-item[1], item[0])))
    height = model.source.height - lacking.pop(ZERO_WEIGHT, 0) - lacking.pop(OUTSIDE_SUBSET, 0)
    lost = height - model.n
    if not lacking or lost / height < case.limits.missing_share / 4:
        return []
    main = [name for name, count in lacking.items() if count >= max(lacking.values()) / 10]
    suggestion = (
        "The results hold for all rows only if the complete ones are typical of them. Consider "
        f"multiple imputation.{missing_as_level(model.source, model.lacking)}"
    )
    step, terms = "", case.terms_with(main[:1])
    if terms and terms == case.droppable(terms) and len(terms) < len(case.design.spans):
        suggestion += f" To see what changes without {main[0]}:"
        step = recheck(case, formula_without(model, terms))
    return [
        Finding(
            "missing_rows",
            "caution" if lost / height >= case.limits.missing_share else "note",
            main,
            f"{lost:,} of {height:,} rows ({percent(lost / height)}) are lost to missing values.",
            [f"They lack {listed((f'{name} ({lacking[name]:,})' for name in main), 'or', 6)}."],
            suggestion,
            step,
            evidence={"lost": lost, "by_variable": lacking},
        )
    ]

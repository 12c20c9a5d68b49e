"""Many rows lost to missing values."""

from unknot.design.screening import OUTSIDE_SUBSET, ZERO_WEIGHT, missing_as_level
from unknot.findings.actions import formula_without, recheck
from unknot.findings.case import Case
from unknot.output.finding import Finding
from unknot.output.words import listed, percent


def missing_rows(case: Case) -> list[Finding]:
    model = case.model
    missing = dict(sorted(model.missing.items(), key=lambda item: (-item[1], item[0])))
    height = model.source.height - missing.pop(ZERO_WEIGHT, 0) - missing.pop(OUTSIDE_SUBSET, 0)
    lost = height - model.n
    if not missing or lost / height < case.limits.missing_share / 4:
        return []
    main = [name for name, count in missing.items() if count >= max(missing.values()) / 10]
    suggestion = (
        "The results hold for all rows only if the complete ones are typical of them. Consider "
        f"multiple imputation.{missing_as_level(model.source, model.missing)}"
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
            [f"They lack {listed((f'{name} ({missing[name]:,})' for name in main), 'or', 6)}."],
            suggestion,
            step,
            evidence={"lost": lost, "by_variable": missing},
        )
    ]

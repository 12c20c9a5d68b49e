"""The seeded generator of the example data: `python -m unknot.examples.simulate > file.csv`.

Treatment gains 0.6 mm of attachment and smoking loses 0.4 mm. How severe a patient's disease is
has no effect on the true change, so any link from baseline to change is measurement error.
"""

import numpy as np
import polars as pl


def periodontal_study(patients: int = 120, seed: int = 7) -> pl.DataFrame:
    random = np.random.RandomState(seed)  # Its stream is frozen across NumPy's versions.

    def noise(size: float) -> np.ndarray:
        return random.normal(0, size, patients)

    age = random.randint(35, 76, patients)
    smoker = random.rand(patients) < 0.35
    treated = random.permutation(patients) % 2 == 1
    true_depth = 5.5 + 0.5 * smoker + noise(0.9)
    true_margin = 1.5 + 0.025 * (age - 55) + noise(0.5)
    depth = np.round(true_depth + noise(0.6), 1)
    margin = np.round(true_margin + noise(0.35), 1)
    level = np.round(depth + margin, 1)
    true_change = -0.8 - 0.6 * treated + 0.4 * smoker
    followup = np.round(true_depth + true_margin + true_change + noise(0.7), 1)
    plaque = np.clip(45 + noise(15), 2, 98)
    return pl.DataFrame(
        {
            "patient": [f"P{number:03}" for number in range(1, patients + 1)],
            "group": np.where(treated, "treated", "control"),
            "age": age,
            "smoker": np.where(smoker, "yes", "no"),
            "plaque": plaque.round().astype(int),
            "bleeding": np.clip(0.8 * plaque + noise(4), 0, 100).round().astype(int),
            "PPD": depth,
            "GMP": margin,
            "CAL": level,
            "CAL_followup": followup,
            "CAL_change": np.round(followup - level, 1) + 0.0,
        }
    )


if __name__ == "__main__":
    print(periodontal_study().write_csv(), end="")

"""The choices made when an early-warning model is trained."""

from dataclasses import dataclass

from ..errors import InputError

STUDIES = {
    "grid": "History and horizon grid",
    "comparators": "Elastic net and gradient boosting",
    "ablation": "Feature groups, and signs of a work-up",
    "stability": "Stability over seeds",
}


@dataclass(frozen=True)
class Settings:
    """The defaults are the paper's, except for `seeds` and `full_grid` (100 and true there)."""

    history_days: int = 180
    gap_days: int = 30
    sensitivity: float = 0.58
    bags: int = 20
    seed: int = 0
    with_work_up: bool = False
    extended_outcome: bool = False
    incidence_per_100k: float | None = None
    studies: tuple[str, ...] = ()
    seeds: int = 10
    full_grid: bool = False

    def __post_init__(self) -> None:
        for label, value, low, high in (
            ("The history, in days,", self.history_days, 30, 3650),
            ("The gap, in days,", self.gap_days, 1, 1825),
            ("The sensitivity", self.sensitivity, 0.05, 0.99),
            ("The number of bags", self.bags, 1, 200),
            ("The seed", self.seed, 0, 2**31 - 1),
            ("The number of seeds", self.seeds, 2, 100),
            ("The incidence per 100,000", self.incidence_per_100k, 0.01, 50_000),
        ):
            if value is not None and not low <= value <= high:
                raise InputError(f"{label} must be from {low:,} to {high:,}, not {value:,}.")
        if unknown := set(self.studies) - set(STUDIES):
            raise InputError(f"'{min(unknown)}' is no study. Choose from {', '.join(STUDIES)}.")

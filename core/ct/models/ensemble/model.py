"""The trained ensemble: its probability for one mass, and each feature's share in it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..classifiers.stored import Classifier

SIMILAR_PATIENTS = 20
BACKGROUND = 32


@dataclass(frozen=True, eq=False)
class Scaling:
    """Holds each feature within its training range, centres it, and tames its tails."""

    low: np.ndarray
    high: np.ndarray
    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, rows: np.ndarray) -> "Scaling":
        low, lower, centre, upper, high = np.nanpercentile(rows, [0, 25, 50, 75, 100], axis=0)
        spread = np.where(upper > lower, (upper - lower) / 1.349, np.nanstd(rows, axis=0))
        return cls(low, high, centre, np.where(spread > 0, spread, 1))

    def apply(self, rows: np.ndarray) -> np.ndarray:
        return np.arcsinh((np.clip(rows, self.low, self.high) - self.centre) / self.scale)

    def of(self, columns: np.ndarray) -> "Scaling":
        return Scaling(
            self.low[columns], self.high[columns], self.centre[columns], self.scale[columns]
        )


def completions(row: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """The row itself; or, if it has gaps, a copy filled from each of the most similar patients."""
    known = ~np.isnan(row)
    if known.all():
        return row[None]
    distances = np.linalg.norm(reference[:, known] - row[known], axis=1)
    return np.where(known, row, reference[np.argsort(distances, kind="stable")[:SIMILAR_PATIENTS]])


def averaged_probability(
    classifier: Classifier, row: np.ndarray, reference: np.ndarray
) -> np.ndarray:
    """The probability and its interval. Unknown inputs are averaged over, and widen it."""
    probabilities = classifier.probabilities(completions(row, reference))
    mean, low, high = probabilities.mean(axis=0)
    lowest, highest = np.percentile(probabilities[:, 0], [2.5, 97.5])
    return np.clip(
        [mean, min(lowest, mean) - (mean - low), max(highest, mean) + (high - mean)], 0, 1
    )


@dataclass(frozen=True, eq=False)
class Ensemble:
    """`names` are the features kept. `reference` holds them, scaled, for the development VOIs."""

    unet_weights: dict[str, np.ndarray]
    worst_reconstruction: float
    radiomics_settings: dict[str, Any]
    names: list[str]
    scaling: Scaling
    reference: np.ndarray
    classifiers: dict[str, Classifier]
    selected: str
    base_rate: float

    def probabilities(self, values: np.ndarray) -> dict[str, np.ndarray]:
        """Each classifier's probability and interval, for one mass's values of `names`."""
        row = self.scaling.apply(values)
        return {
            name: averaged_probability(one, row, self.reference)
            for name, one in self.classifiers.items()
        }

    def contributions(self, values: np.ndarray) -> tuple[float, np.ndarray]:
        """A baseline, and Shapley values that add up to the probability less that baseline.

        From each of a spread of reference patients, features change to hers one at a time, in a
        seeded order and in its reverse.
        """
        classifier, count = self.classifiers[self.selected], len(self.names)
        targets = completions(self.scaling.apply(values), self.reference)
        walks = len(targets) * -(-BACKGROUND // len(targets))
        by_risk = self.reference[
            np.argsort(classifier.probabilities(self.reference)[:, 0], kind="stable")
        ]
        starts = by_risk[(2 * np.arange(walks) + 1) * len(by_risk) // (2 * walks)]
        random, baselines, shares = np.random.default_rng(0), [], []
        for start, target in zip(starts, np.resize(targets, starts.shape), strict=True):
            order = random.permutation(count)
            for turn in (order, count - 1 - order):
                path = np.where(np.arange(count + 1)[:, None] > turn, target, start)
                probabilities = classifier.probabilities(path)[:, 0]
                baselines.append(probabilities[0])
                shares.append(np.diff(probabilities)[turn])
        return float(np.mean(baselines)), np.mean(shares, axis=0)

"""An additive model held as plain arrays, and its scores and contributions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .features import Stretches, feature_names, stretches
from .records import Records, Rows
from .variables import Variable


@dataclass(frozen=True)
class Term:
    """One feature's shape function.

    A value from `cuts[i - 1]` up to, but not including, `cuts[i]` adds `log_odds[i]`. A missing
    value is taken as `median`. `importance` is the mean absolute log odds over the training set.
    """

    cuts: np.ndarray
    log_odds: np.ndarray
    median: float
    importance: float

    @cached_property
    def _when_missing(self) -> float:
        return float(self.log_odds[np.searchsorted(self.cuts, self.median, side="right")])

    @cached_property
    def _lookup(self) -> tuple[np.ndarray, np.ndarray]:
        """The cuts and log odds with one more bin, past infinity, which is where NaN sorts."""
        return np.append(self.cuts, np.inf), np.append(self.log_odds, self._when_missing)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        cuts, log_odds = self._lookup
        return log_odds[np.searchsorted(cuts, values, side="right")]


@dataclass(frozen=True)
class Scorer:
    """Log odds are `intercept` plus one term for each feature that varied in training."""

    inputs: tuple[Variable, ...]
    terms: Mapping[str, Term]
    intercept: float
    history_days: int

    def importance(self, variable: Variable) -> float:
        return sum(self.terms[n].importance for n in feature_names(variable) if n in self.terms)

    def contributions(self, records: Records, rows: Rows) -> Iterator[tuple[Stretches, np.ndarray]]:
        """For each input, its features and the log odds that it adds to each row."""
        for part in stretches(records, rows, self.inputs, self.history_days):
            total = np.zeros(part.values.shape[1])
            for name, values in zip(feature_names(part.variable), part.values, strict=True):
                if name in self.terms:
                    total += self.terms[name](values)
            yield part, part.spread(total)

    def __call__(self, records: Records, rows: Rows) -> np.ndarray:
        """The score of each row, from 0 to 1."""
        log_odds = np.full(len(rows), self.intercept)
        for _, contribution in self.contributions(records, rows):
            log_odds += contribution
        return logistic(log_odds)


def logistic(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-log_odds))


def scorer_from_ebm(
    ebm: Any, medians: Mapping[str, float], inputs: Sequence[Variable], history_days: int
) -> Scorer:
    """Copy a fitted EBM's public arrays. `medians` names its features, in order."""
    importances = ebm.term_importances()
    names = list(medians)
    terms = {
        # interpret keeps a bin for missing values first and one for unseen values last.
        names[feature]: Term(
            np.array(ebm.bins_[feature][0], dtype=np.float64),
            np.array(ebm.term_scores_[term][1:-1], dtype=np.float64),
            medians[names[feature]],
            float(importances[term]),
        )
        for term, (feature,) in enumerate(ebm.term_features_)
    }
    used = tuple(v for v in inputs if any(name in terms for name in feature_names(v)))
    return Scorer(used, terms, float(ebm.intercept_[0]), history_days)

"""The trained layers on top of a backbone: pooling, 128 units, and one score a slice."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit


@dataclass(frozen=True, eq=False)
class Head:
    """Features are standardised by `centre` and `scale`; `hidden` is [channel, unit]."""

    centre: np.ndarray
    scale: np.ndarray
    hidden: np.ndarray
    hidden_bias: np.ndarray
    output: np.ndarray
    output_bias: np.ndarray

    def scores(self, features: np.ndarray) -> np.ndarray:
        """A score from 0 to 1 for each row of [slice, channel]."""
        return expit(np.maximum(self._units(features), 0) @ self.output + self.output_bias).astype(
            np.float64
        )

    def evidence_maps(self, maps: np.ndarray) -> np.ndarray:
        """Grad-CAM of [slice, channel, row, column] maps. A slice's peak is its score.

        A place gets its features, less the training mean, times the gradient of the logit. Tying
        the peak to the score keeps a slice that scores low from glowing.
        """
        features = maps.mean(axis=(2, 3))
        active = self._units(features) > 0
        gradient = (active * self.output) @ self.hidden.astype(np.float32).T / self.scale
        evidence = (
            np.einsum("sc,scrk->srk", gradient, maps) - (gradient @ self.centre)[:, None, None]
        )
        peaks = np.maximum(evidence.max(axis=(1, 2)), 1e-9)
        return np.maximum(evidence, 0) * (self.scores(features) / peaks)[:, None, None]

    def _units(self, features: np.ndarray) -> np.ndarray:
        return ((features - self.centre) / self.scale) @ self.hidden.astype(
            np.float32
        ) + self.hidden_bias


def score_profile(scores: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """The meta-classifiers' input: the scores at the 128 positions, lowest first.

    Sorting makes the call the same wherever in the mass the suspicious slices lie.
    """
    return np.sort(scores[positions])

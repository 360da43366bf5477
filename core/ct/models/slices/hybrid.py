"""A head with its meta-classifiers, and a backbone with one such hybrid for each endpoint."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from ..classifiers.stored import Classifier, with_majority_vote
from ..domain import Appearance
from .head import Head

ROUNDING_LOGITS = 0.15  # how far bfloat16 may shift a VOI's slice scores, all in one direction
TOLERANCE = 0.02


@dataclass(frozen=True, eq=False)
class Hybrid:
    """`selected` is the classifier, or `vote`, with the best cross-validated MLcps, `merit`."""

    head: Head
    classifiers: dict[str, Classifier]
    selected: str
    merit: float
    base_rate: float

    def probabilities(self, profiles: np.ndarray) -> dict[str, np.ndarray]:
        """For [VOI, 128] score profiles, each classifier's [VOI, 3] probabilities."""
        return with_majority_vote(
            {name: one.probabilities(profiles) for name, one in self.classifiers.items()}
        )

    def is_fragile(self, profile: np.ndarray) -> bool:
        """Whether rounding in the backbone could move any classifier's probability too far."""
        shifted = expit(logit(profile) + np.array([[0], [-ROUNDING_LOGITS], [ROUNDING_LOGITS]]))
        return any(
            np.abs(rows[1:, 0] - rows[0, 0]).max() > TOLERANCE
            for rows in self.probabilities(shifted).values()
        )


@dataclass(frozen=True, eq=False)
class Network:
    weights_sha256: str
    appearance: Appearance
    hybrids: dict[str, Hybrid]

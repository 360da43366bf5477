"""A head with its meta-classifiers, and a backbone with one such hybrid for each endpoint."""

from dataclasses import dataclass

import numpy as np

from ..classifiers.stored import Classifier, with_majority_vote
from ..domain import Appearance
from .head import Head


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


@dataclass(frozen=True, eq=False)
class Network:
    weights_sha256: str
    appearance: Appearance
    hybrids: dict[str, Hybrid]

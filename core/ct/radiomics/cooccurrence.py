"""Nine grey-level co-occurrence features (IBSI 1, section 3.6), averaged over 13 directions."""

from __future__ import annotations

from itertools import product

import numpy as np

from .histogram import entropy_bits

COOCCURRENCE_FEATURES = (
    "joint_maximum",
    "joint_entropy",
    "angular_second_moment",
    "contrast",
    "dissimilarity",
    "inverse_difference_moment",
    "correlation",
    "cluster_shade",
    "cluster_prominence",
)
DIRECTIONS = np.array([step for step in product((-1, 0, 1), repeat=3) if step > (0, 0, 0)])


def cooccurrence_features(levels: np.ndarray, mask: np.ndarray) -> dict[str, float]:
    """Features of neighbouring voxels in the mask; ``levels`` are the bins of ``image[mask]``.

    A direction with no pair of neighbours is left out, and a lone voxel counts as a flat image.
    """
    # None of the nine changes when all levels shift, so number them from 1 and keep 0 for outside.
    levels = (levels - levels.min() + 1).astype(np.uint16)
    size = int(levels.max()) + 1
    padded = np.pad(mask, 1)
    inside = np.flatnonzero(padded)
    flat = np.zeros(padded.size, dtype=np.uint16)
    flat[inside] = levels
    rows = levels.astype(np.intp) * size
    results = []
    for offset in DIRECTIONS @ padded.strides:
        pairs = rows + flat[offset:].take(inside)
        counts = np.bincount(pairs, minlength=size * size).reshape(size, size)[1:, 1:]
        if counts.any():
            results.append(_matrix_features(counts + counts.T))
    averages = np.mean(results or [_matrix_features(np.ones((1, 1)))], axis=0)
    return dict(zip(COOCCURRENCE_FEATURES, averages.tolist(), strict=True))


def _matrix_features(counts: np.ndarray) -> list[float]:
    first, second = np.nonzero(counts)
    share = counts[first, second] / counts.sum()
    mean = share @ first
    variance = share @ (first - mean) ** 2
    difference = np.abs(first - second)
    cluster = first + second - 2 * mean
    return [
        share.max(),
        entropy_bits(share),
        share @ share,
        share @ difference**2,
        share @ difference,
        share @ (1 / (1 + difference**2)),
        share @ ((first - mean) * (second - mean)) / variance if variance > 0 else 1.0,
        share @ cluster**3,
        share @ cluster**4,
    ]

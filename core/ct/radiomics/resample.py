"""Trilinear resampling of an outline's neighbourhood to cubic voxels, on IBSI's centred grid."""

from __future__ import annotations

import math

import numpy as np

from ...errors import InputError, quote
from ..volume import Outline, Volume

MAX_RESAMPLED_VOXELS = 100_000_000


def resample_region(
    volume: Volume, outline: Outline, spacing_mm: float, margin: int
) -> tuple[np.ndarray, np.ndarray]:
    """Whole HU around the outline, and the outline itself, in cubic voxels.

    The image has ``margin`` more voxels than the mask on every side, for filters to consume.
    Past the edge of the scan it is mirrored.
    """
    axes = zip(volume.grid.shape, volume.grid.spacing_mm, outline.box, strict=True)
    steps = [(size, spacing_mm / step_mm, part) for size, step_mm, part in axes]
    voxels = math.prod((part.stop - part.start + 1) / step + 2 * margin for _, step, part in steps)
    if voxels > MAX_RESAMPLED_VOXELS:
        raise InputError(
            f"The outline {quote(outline.name)} is too large for radiomics: "
            f"its bounding box holds more than {MAX_RESAMPLED_VOXELS:,} voxels "
            f"of {spacing_mm:g} mm."
        )
    positions = [_sample_positions(size, step, part, margin) for size, step, part in steps]
    share = _interpolate(outline.mask, [along[margin : len(along) - margin] for along in positions])
    # An outline smaller than one new voxel keeps the voxel that it fills most.
    mask = share >= min(0.5, share.max())
    image = _interpolate(volume.hu, positions)
    return np.rint(image, out=image), mask


def _sample_positions(size: int, step: float, part: slice, margin: int) -> np.ndarray:
    """Old indices of the new voxels that cover ``part`` of an axis, plus the margin."""
    count = math.ceil(round(size / step, 4))
    origin = (size - 1 - (count - 1) * step) / 2
    first = max(math.floor((part.start - 0.5 - origin) / step), 0)
    last = min(math.ceil((part.stop - 0.5 - origin) / step), count - 1)
    cycle = np.arange(first - margin, last + margin + 1) % (2 * count)
    mirrored = np.minimum(cycle, 2 * count - 1 - cycle)
    # Rounding lets the last digits of a voxel size differ between file formats without effect.
    return np.clip(origin + mirrored * step, 0, size - 1).round(4)


def _interpolate(array: np.ndarray, positions: list[np.ndarray]) -> np.ndarray:
    box = tuple(slice(int(along.min()), math.ceil(along.max()) + 1) for along in positions)
    result = array[box].astype(np.float32)
    for axis in (2, 1, 0):
        along = positions[axis] - box[axis].start
        below = along.astype(int)
        weight = (along - below).astype(np.float32).reshape([-1] + [1] * (2 - axis))
        lower = result.take(below, axis)
        result = result.take(below + 1, axis, mode="clip")
        result -= lower
        result *= weight
        result += lower
    return result

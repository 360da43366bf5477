"""The 3D U-Net of 224 features, written once for NumPy (reading) and PyTorch (training)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

# Each level halves the cube: 32, 16, 8, 4, 2. The bottleneck is 2 x 2 x 2 x 28 = 224 values.
CHANNELS = (1, 8, 16, 32, 28)
LEVELS = len(CHANNELS) - 1
FEATURE_NAMES = tuple(f"unet_{number:03d}" for number in range(1, 225))

Array = Any  # a NumPy array or a PyTorch tensor, [case, slice, row, column, channel]


def convolve(values: np.ndarray, kernel: np.ndarray, stride: int) -> np.ndarray:
    """A padded 3 x 3 x 3 convolution. The kernel is [output, input, 3, 3, 3], as in PyTorch."""
    padded = np.pad(values, [(0, 0), (1, 1), (1, 1), (1, 1), (0, 0)])
    patches = sliding_window_view(padded, (3, 3, 3), axis=(1, 2, 3))[
        :, ::stride, ::stride, ::stride
    ]
    return np.tensordot(patches, kernel, axes=((4, 5, 6, 7), (1, 2, 3, 4)))


def rectify(values: np.ndarray) -> np.ndarray:
    return np.maximum(values, 0.1 * values)


def weight_shapes() -> dict[str, tuple[int, ...]]:
    shapes: dict[str, tuple[int, ...]] = {}
    for level in range(LEVELS):
        fine, coarse = CHANNELS[level], CHANNELS[level + 1]
        shapes |= {f"down{level}": (coarse, fine, 3, 3, 3), f"down{level}_bias": (coarse,)}
        shapes |= {f"up{level}": (8 * fine, coarse), f"up{level}_bias": (fine,)}
        if level:
            shapes |= {f"mix{level}": (fine, fine, 3, 3, 3), f"mix{level}_bias": (fine,)}
    return shapes


@dataclass(frozen=True, eq=False)
class UNet:
    weights: Mapping[str, Array]
    convolve: Callable[[Array, Array, int], Array] = convolve
    rectify: Callable[[Array], Array] = rectify

    def encode(self, cubes: Array) -> list[Array]:
        """Each level's activations for cubes [case, 32, 32, 32]; the last is the bottleneck."""
        levels = [cubes[..., None]]
        for level in range(LEVELS):
            levels.append(self._layer(levels[-1], f"down{level}", 2))
        return levels

    def decode(self, levels: list[Array], skip: Array) -> Array:
        """Rebuild the cubes. `skip` is 1 to use the skip connections, 0 to do without."""
        values = levels[-1]
        for level in reversed(range(LEVELS)):
            values = (
                _unfold(values @ self.weights[f"up{level}"].T) + self.weights[f"up{level}_bias"]
            )
            if level:
                values = self._layer(self.rectify(values) + skip * levels[level], f"mix{level}", 1)
        return values[..., 0]

    def describe(self, cube: np.ndarray) -> tuple[np.ndarray, float]:
        """One cube's 224 features, and the RMSE of rebuilding it from them alone."""
        levels = self.encode(cube[None])
        return levels[-1].ravel(), rmse(self.decode(levels, 0)[0], cube)

    def _layer(self, values: Array, name: str, stride: int) -> Array:
        return self.rectify(
            self.convolve(values, self.weights[name], stride) + self.weights[f"{name}_bias"]
        )


def rmse(rebuilt: np.ndarray, cube: np.ndarray) -> float:
    return float(np.sqrt(np.mean((rebuilt - cube) ** 2)))


def _unfold(values: Array) -> Array:
    """Spread each voxel's channels over 2 x 2 x 2 voxels, as a transposed convolution does."""
    cases, side = values.shape[:2]
    blocks = values.reshape(cases, side, side, side, 2, 2, 2, -1)
    interleaved = blocks.swapaxes(3, 4).swapaxes(2, 3).swapaxes(4, 5)
    return interleaved.reshape(cases, 2 * side, 2 * side, 2 * side, -1)

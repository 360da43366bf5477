"""Features kept on disk as they are computed, so that an interrupted training resumes."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...storage import atomic_file

VERSION = 1  # raise it when the same VOI and settings would give other features
SUFFIX = ".features.npy"


@dataclass(frozen=True)
class FeatureCache:
    """With no folder, nothing is kept."""

    folder: Path | None = None

    def get(self, key: tuple[object, ...], compute: Callable[[], np.ndarray]) -> np.ndarray:
        """`key` must name the voxels and every setting that the features depend on."""
        if self.folder is None:
            return compute()
        path = self.folder / (hashlib.sha256(repr((VERSION, key)).encode()).hexdigest() + SUFFIX)
        try:
            return np.load(path)
        except (FileNotFoundError, ValueError, EOFError):
            features = compute()
        with atomic_file(path) as temporary, temporary.open("wb") as file:
            np.save(file, features)
        return features

    def clear(self) -> None:
        """Delete the features, and the folder if they were all that it held."""
        if self.folder and self.folder.is_dir():
            for path in self.folder.glob(f"*{SUFFIX}*"):
                path.unlink()
            if not any(self.folder.iterdir()):
                self.folder.rmdir()

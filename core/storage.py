"""Where files live, and writes that either complete or change nothing."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_data_path

from .errors import InputError

ROOT = Path(__file__).resolve().parent.parent
ASSETS = ROOT / "assets"

_STAGING_PREFIX = ".gynrisk-partial-"
_ABANDONED_AFTER_SECONDS = 24 * 3600


def data_home() -> Path:
    """The user's data folder: GYNRISK_HOME, else the platform's usual place."""
    home = Path(os.environ.get("GYNRISK_HOME") or user_data_path("gynrisk", appauthor=False))
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    return home


def write_atomically(path: Path, content: bytes) -> None:
    """Write a whole file, or leave what was there."""
    with atomic_file(path) as staged:
        staged.write_bytes(content)


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a path to write to; it replaces `path` only if the block completes."""
    with _staging(path) as staged:
        yield staged
        _flush(staged)
        staged.replace(path)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield a folder to fill; it becomes `path`, which must be new or empty, on completion."""
    require_vacant(path)
    with _staging(path) as staged:
        staged.mkdir()
        yield staged
        for file in staged.rglob("*"):
            if file.is_file():
                _flush(file)
        if path.exists():
            path.rmdir()
        staged.rename(path)


def require_vacant(path: Path) -> None:
    """Refuse an output folder that holds anything. Call it before slow work starts."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} already exists and is not empty. Choose a new folder.")


def remove_folder(path: Path) -> None:
    """Delete a folder so that it is never seen half deleted."""
    with _staging(path) as staged:
        path.rename(staged)


@contextmanager
def _staging(path: Path) -> Iterator[Path]:
    """A hidden place beside `path`, on the same file system, that is removed afterwards."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _sweep(path.parent)
        with tempfile.TemporaryDirectory(prefix=_STAGING_PREFIX, dir=path.parent) as folder:
            yield Path(folder) / (path.name or "content")
    except OSError as error:
        raise InputError(
            f"Could not write {path}: {error.strerror or error}. Nothing was changed."
        ) from error


def _sweep(parent: Path) -> None:
    """Remove what killed processes left behind."""
    for folder in parent.glob(f"{_STAGING_PREFIX}*"):
        with suppress(FileNotFoundError):
            if time.time() - folder.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)


def _flush(file: Path) -> None:
    with file.open("rb+") as handle:
        os.fsync(handle.fileno())

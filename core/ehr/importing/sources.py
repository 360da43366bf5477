"""The files of an export: one file, a folder, or zips of either."""

import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

from ...errors import InputError, quote

MAX_UNZIPPED_BYTES = 20 * 2**30
MAX_ZIP_RATIO = 200
MAX_FILES = 1_000_000
TABLE_KINDS = ("csv", "tsv", "psv", "xlsx", "xls", "parquet")


def find_files(sources: Sequence[Path], scratch: Path) -> list[Path]:
    """Every file to be looked at. A zip that is named directly is unpacked into `scratch`."""
    files: list[Path] = []
    for number, source in enumerate(sources):
        if not source.exists():
            raise InputError(f"There is no file or folder {source}.")
        if source.suffix.lower() == ".zip":
            source = _unzip(source, scratch / f"zip-{number}")
        found = source.rglob("*") if source.is_dir() else [source]
        files += sorted(
            path
            for path in found
            if path.is_file()
            and not any(
                part.startswith((".", "__MACOSX")) for part in path.relative_to(source).parts
            )
        )
    if not files:
        raise InputError("The export holds no files.")
    return files


def kind_of(path: Path) -> str:
    """The file's suffix in lower case, without a dot and looking through .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix[1:]


def _unzip(path: Path, folder: Path) -> Path:
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
            limit = min(MAX_UNZIPPED_BYTES, MAX_ZIP_RATIO * path.stat().st_size + 2**20)
            if size > limit or len(archive.infolist()) > MAX_FILES:
                raise InputError(
                    f"{quote(path.name)} unpacks to {size >> 20:,} MB, more than is accepted from "
                    "a zip of its size. Unpack it yourself and import the folder."
                )
            folder.mkdir()
            archive.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{quote(path.name)} is not a readable zip file.") from error
    return folder

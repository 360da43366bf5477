"""NIfTI and NRRD files as arrays with an LPS grid, whether they hold an image or labels."""

from __future__ import annotations

import gzip
import io
import math
import re
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np

from ...errors import InputError, quote
from ..volume import Grid
from .files import GZIP_MAGIC, MAX_UNPACKED_BYTES, File, check_size, damaged, reading

SIMULATED_MARK = "GynRisk simulated"
MAX_HEADER_BYTES = 4 * 2**20
CHUNK_BYTES = 4 * 2**20
RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
NIFTI_UNIT_MM = {"meter": 1000.0, "micron": 0.001}
NIFTI_LABEL = re.compile(r'<Label Key="(\d{1,9})"[^<>]*><!\[CDATA\[(.{1,200}?)\]\]>')
NRRD_SPACE_SIGNS = {
    "left-posterior-superior": (1, 1, 1),
    "right-anterior-superior": (-1, -1, 1),
    "left-anterior-superior": (1, -1, 1),
    "lps": (1, 1, 1),
    "ras": (-1, -1, 1),
    "las": (1, -1, 1),
}
NRRD_TYPES = {
    "i1": ("signed char", "int8", "int8_t"),
    "u1": ("uchar", "unsigned char", "uint8", "uint8_t"),
    "i2": ("short", "short int", "signed short", "signed short int", "int16", "int16_t"),
    "u2": ("ushort", "unsigned short", "unsigned short int", "uint16", "uint16_t"),
    "i4": ("int", "signed int", "int32", "int32_t"),
    "u4": ("uint", "unsigned int", "uint32", "uint32_t"),
    "i8": ("longlong", "long long", "long long int", "signed long long", "int64", "int64_t"),
    "u8": ("ulonglong", "unsigned long long", "unsigned long long int", "uint64", "uint64_t"),
    "f4": ("float",),
    "f8": ("double",),
}


@dataclass(frozen=True)
class Segment:
    """A named label, and the layer of the file that holds it."""

    name: str
    value: int
    layer: int = 0


@dataclass(frozen=True, eq=False)
class Raster:
    """A file's header. ``read`` gives its values, indexed [layer, slice, row, column]."""

    file: File
    grid: Grid
    dtype: np.dtype
    layers: int = 1
    layers_first: bool = True
    file_offset: int = 0
    compressed: bool = False
    data_offset: int = 0
    slope: float = 1.0
    intercept: float = 0.0
    segments: tuple[Segment, ...] = ()
    label_names: dict[int, str] = field(default_factory=dict)
    simulated: bool = False

    def read(self) -> np.ndarray:
        """The stored values, before ``slope`` and ``intercept``."""
        size = self.layers * math.prod(self.grid.shape) * self.dtype.itemsize
        # Deflate shrinks data at most 1,032 times, so a shorter file cannot hold them.
        if size > self.file.size * (1032 if self.compressed else 1):
            raise damaged(self.file.name)
        if size > MAX_UNPACKED_BYTES:
            raise InputError(
                f"The file {quote(self.file.name, 200)} unpacks to more than "
                f"{MAX_UNPACKED_BYTES // 2**30} GB."
            )
        with reading(self.file.name), self.file.open() as raw:
            raw.seek(self.file_offset)
            stream = gzip.GzipFile(fileobj=raw) if self.compressed else raw
            stream.seek(self.file_offset * (not self.compressed) + self.data_offset)
            data = np.empty(size, dtype=np.uint8)
            for start in range(0, size, CHUNK_BYTES):
                wanted = min(CHUNK_BYTES, size - start)
                chunk = np.frombuffer(stream.read(wanted), dtype=np.uint8)
                data[start : start + wanted] = chunk.reshape(wanted)
            stream.read(1)  # reaching the end verifies the checksum
        values = data.view(self.dtype)
        if self.layers_first:
            return values.reshape(self.layers, *self.grid.shape)
        return np.moveaxis(values.reshape(*self.grid.shape, self.layers), -1, 0)


def read_raster(file: File) -> Raster:
    """Parse and check the header of a NIfTI or NRRD file."""
    with reading(file.name), file.open() as stream:
        raster = _nifti(file, stream) if file.kind == "nifti" else _nrrd(file, stream)
    if min(*raster.grid.shape, raster.layers) < 1 or raster.dtype.kind not in "iuf":
        raise InputError(f"The file {quote(file.name, 200)} holds no grey-scale volume.")
    check_size((raster.layers, *raster.grid.shape), f"The file {quote(file.name, 200)}")
    return raster


def _nifti(file: File, raw: IO[bytes]) -> Raster:
    from nibabel.nifti1 import Nifti1Header
    from nibabel.nifti2 import Nifti2Header

    compressed = file.head.startswith(GZIP_MAGIC)
    stream = gzip.GzipFile(fileobj=raw) if compressed else raw
    block = stream.read(Nifti2Header.sizeof_hdr)
    kind = Nifti2Header if block[4:8] == b"n+2\0" else Nifti1Header
    header: Any = kind(block[: kind.sizeof_hdr], check=False)
    offset = max(int(header.get_data_offset()), kind.single_vox_offset)
    if offset > MAX_HEADER_BYTES:
        raise damaged(file.name)
    if not (header["sform_code"] or header["qform_code"]):
        raise _unoriented(file)
    if header["pixdim"][0] != -1:
        header["pixdim"][0] = 1
    affine = RAS_TO_LPS @ header.get_best_affine()
    affine[:3] *= NIFTI_UNIT_MM.get(header.get_xyzt_units()[0], 1.0)
    sizes = (*header.get_data_shape(), 1, 1)
    slope, intercept = header.get_slope_inter()
    extensions = (block + stream.read(max(offset - len(block), 0)))[kind.sizeof_hdr : offset]
    labels = NIFTI_LABEL.findall(extensions.decode(errors="replace"))
    return Raster(
        file,
        Grid.from_affine(sizes[2::-1], affine[:, [2, 1, 0, 3]]),
        header.get_data_dtype(),
        layers=math.prod(sizes[3:]),
        compressed=compressed,
        data_offset=offset,
        slope=slope or 1.0,
        intercept=intercept or 0.0,
        label_names={int(value): name for value, name in labels},
        simulated=header["descrip"].item().startswith(SIMULATED_MARK.encode()),
    )


def _nrrd(file: File, stream: IO[bytes]) -> Raster:
    import nrrd

    text, gap, _ = re.split(rb"(\r?\n\r?\n|\Z)", stream.read(MAX_HEADER_BYTES), maxsplit=1)
    # Given text, the library keeps the accents in segment names; given bytes, it drops them.
    header = nrrd.read_header(io.StringIO(text.decode(errors="replace")))
    if "data file" in header or "datafile" in header:
        raise InputError(
            f"{quote(file.name, 200)} keeps its voxels in another file. Save it as one .nrrd."
        )
    if not gap:
        raise damaged(file.name)
    skips = [header.get(key) for key in ("byte skip", "byteskip", "line skip", "lineskip")]
    if header["encoding"] not in ("raw", "gzip", "gz") or any(skips):
        raise InputError(
            f"{quote(file.name, 200)} has an unusual encoding. Save it as raw or gzip NRRD."
        )
    signs = NRRD_SPACE_SIGNS.get(header.get("space", "").lower())
    if signs is None or "space directions" not in header:
        raise _unoriented(file)
    steps = np.array(
        [row if row is not None else [np.nan] * 3 for row in header["space directions"]]
    )
    spatial = ~np.isnan(steps).any(axis=1)
    if spatial.tolist() not in ([True] * 3, [False, *[True] * 3], [*[True] * 3, False]):
        raise InputError(
            f"The file {quote(file.name, 200)} does not hold a three-dimensional volume."
        )
    affine = np.eye(4)
    affine[:3] = (np.vstack([steps[spatial][::-1], header.get("space origin", [0] * 3)]) * signs).T
    code = next(code for code, names in NRRD_TYPES.items() if header["type"] in names)
    return Raster(
        file,
        Grid.from_affine(header["sizes"][spatial][::-1], affine),
        np.dtype((">" if header.get("endian") == "big" else "<") + code),
        layers=int(header["sizes"][~spatial].prod()),
        layers_first=bool(spatial[0]),
        file_offset=len(text) + len(gap),
        compressed=header["encoding"] != "raw",
        segments=_slicer_segments(header),
    )


def _slicer_segments(header: dict[str, Any]) -> tuple[Segment, ...]:
    """Before version 4.11, Slicer gave each segment a layer of its own and recorded neither key."""
    segments: list[Segment] = []
    while (prefix := f"Segment{len(segments)}_") + "ID" in header or prefix + "Name" in header:
        name = header.get(prefix + "Name") or header[prefix + "ID"]
        layer = int(header.get(prefix + "Layer", len(segments) * (len(header["sizes"]) == 4)))
        segments.append(Segment(name, int(header.get(prefix + "LabelValue", 1)), layer))
    return tuple(segments)


def _unoriented(file: File) -> InputError:
    return InputError(
        f"The file {quote(file.name, 200)} does not say how it lies in the patient, "
        "so left cannot be told from right. Convert it again from the DICOM series."
    )

"""The stored values of a DICOM file's frames, one frame at a time."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import IO

import numpy as np
from pydicom import uid
from pydicom.encaps import generate_frames

from ...errors import InputError, quote
from .dicom_file import DicomFile
from .files import check_size, damaged, reading

PIXEL_DATA_TAGS = (b"\xe0\x7f\x10\x00", b"\x7f\xe0\x00\x10")
END_OF_FRAGMENTS = b"\xfe\xff\xdd\xe0\0\0\0\0"
CODECS = {
    **dict.fromkeys(uid.JPEGTransferSyntaxes, "jpeg8_decode"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "jpegls_decode"),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, "jpeg2k_decode"),
    uid.RLELossless: "dicomrle_decode",
}


def frame_shape(dicom: DicomFile) -> tuple[int, int]:
    """Rows and columns, once the file is known to be long enough to hold its pixels."""
    with reading(dicom.file.name):
        rows, columns, bits = (int(dicom.get(key)) for key in ("Rows", "Columns", "BitsAllocated"))
        check_size((dicom.frame_count, rows, columns), f"The file {quote(dicom.file.name, 200)}")
    native = dicom.syntax in uid.UncompressedTransferSyntaxes
    if not native and dicom.syntax not in CODECS:
        raise InputError(
            f"The file {quote(dicom.file.name, 200)} uses a compression that cannot be read "
            f"({uid.UID(dicom.syntax).name}). Export the study uncompressed."
        )
    needed = 8 + dicom.frame_count * rows * columns * bits // 8 * native
    deflated = dicom.syntax == uid.DeflatedExplicitVRLittleEndian
    if not rows * columns or (not deflated and dicom.pixel_offset + needed > dicom.file.size):
        raise damaged(dicom.file.name)
    return rows, columns


def stored_frames(dicom: DicomFile) -> Iterator[np.ndarray]:
    """Each frame as stored, with any bits above BitsStored still in place."""
    shape = frame_shape(dicom)
    with reading(dicom.file.name), dicom.file.open() as stream:
        bits = int(dicom.get("BitsAllocated"))
        kind = "i" if dicom.get("PixelRepresentation") else "u"
        dtype = np.dtype(f"{'<' if dicom.little_endian else '>'}{kind}{max(bits // 8, 1)}")
        if dicom.syntax == uid.DeflatedExplicitVRLittleEndian:
            stream = io.BytesIO(dicom.dataset(pixels=True).PixelData)
        else:
            stream.seek(dicom.pixel_offset)
            if stream.read(8 if dicom.implicit else 12)[:4] not in PIXEL_DATA_TAGS:
                raise damaged(dicom.file.name)
        if dicom.syntax in CODECS:
            yield from _decoded(dicom, stream.read(), shape, dtype)
            return
        yield from _native(stream, dicom.frame_count, shape, dtype, bits)
        stream.read()  # inside a zip, reaching the end verifies the checksum


def significant_bits(dicom: DicomFile, stored: np.ndarray) -> np.ndarray:
    """Drop the bits above BitsStored, which may hold anything, and extend the sign."""
    unused = 8 * stored.itemsize - int(dicom.get("BitsStored", 8 * stored.itemsize))
    return (stored << unused) >> unused if unused > 0 else stored


def _native(
    stream: IO[bytes], count: int, shape: tuple[int, int], dtype: np.dtype, bits: int
) -> Iterator[np.ndarray]:
    size = shape[0] * shape[1]
    if bits == 1:
        # One-bit frames follow one another with no padding, so most start inside a byte.
        packed = np.frombuffer(stream.read(-(-count * size // 8)), dtype=np.uint8)
        for start in range(0, count * size, size):
            plane = np.unpackbits(packed[start // 8 : (start + size + 7) // 8], bitorder="little")
            yield plane[start % 8 : start % 8 + size].reshape(shape)
    else:
        for _ in range(count):
            plane = np.frombuffer(stream.read(size * dtype.itemsize), dtype=dtype).reshape(shape)
            yield plane.astype(dtype.newbyteorder("="), copy=False)


def _decoded(
    dicom: DicomFile, data: bytes, shape: tuple[int, int], dtype: np.dtype
) -> Iterator[np.ndarray]:
    import imagecodecs

    # JPEG decoders fill in what a cut-off file lacks, so look for the closing mark.
    if END_OF_FRAGMENTS not in data:
        raise damaged(dicom.file.name)
    decode = getattr(imagecodecs, CODECS[uid.UID(dicom.syntax)])
    frames = generate_frames(data, number_of_frames=dicom.frame_count)
    for _, encoded in zip(range(dicom.frame_count), frames, strict=True):
        # A buffer of the declared size stops a stream that claims to be larger.
        out = bytearray(shape[0] * shape[1] * dtype.itemsize)
        if dicom.syntax == uid.RLELossless:
            plane = np.frombuffer(decode(encoded, dtype, out=out), dtype=dtype)
        else:
            plane = decode(encoded, out=out)
        yield plane.reshape(shape).astype(dtype, copy=False)

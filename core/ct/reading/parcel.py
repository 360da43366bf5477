"""Many files that the browser sent as one; assets/viewer/parcel.js is the other end."""

from __future__ import annotations

import json

from .files import Upload, check_count, damaged, reading

MARK = "GynRisk parcel\n"
MAX_INDEX_BYTES = 16 * 2**20


def unpacked(upload: Upload) -> list[Upload]:
    """The files in a parcel. Any other upload stands for itself."""
    data = upload.data
    if not data.startswith(MARK.encode()):
        return [upload]
    with reading(upload.name):
        start = data.index(b"\n", len(MARK), MAX_INDEX_BYTES) + 1
        index = json.loads(data[len(MARK) : start])
        check_count(len(index))
        sizes = [size for _, size in index]
        if min(sizes, default=0) < 0 or start + sum(sizes) != len(data):
            raise damaged(upload.name)
        return [Upload(str(name), data[start : (start := start + size)]) for name, size in index]

"""Two repairs to the store from which Streamlit serves downloads and images.

Streamlit has no setting for either. tests/shared/test_media.py fails if a release moves them.
"""

import sys
import time
from typing import Any

from streamlit.runtime import media_file_manager, memory_media_file_storage

SECONDS_TO_FETCH = 30


class _HeldUntilFetched(media_file_manager.MediaFileMetadata):
    """Streamlit drops a file made on a click after any two runs, other users' runs included."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._made_at = time.monotonic()

    @property
    def is_marked_for_delete(self) -> bool:
        return super().is_marked_for_delete and time.monotonic() > self._made_at + SECONDS_TO_FETCH


def repair_media_store() -> None:
    media_file_manager.MediaFileMetadata = _HeldUntilFetched  # type: ignore[misc]
    # Large files are otherwise told apart by three samples, so one export could pass for another.
    memory_media_file_storage._PARTIAL_HASH_THRESHOLD = sys.maxsize  # type: ignore[misc]

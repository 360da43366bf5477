import pytest
from streamlit.runtime.media_file_manager import MediaFileManager
from streamlit.runtime.memory_media_file_storage import MemoryMediaFileStorage

from pages.shared import media


@pytest.fixture
def store():
    media.repair_media_store()
    return MediaFileManager(MemoryMediaFileStorage("/media"))


def clicked(store, content):
    """The id of the file that a click on a download button makes."""
    button = store.add_deferred(lambda: content, "application/zip", "1", "mask.zip", element_id="")
    return store.execute_deferred(button).rpartition("/")[2]


def test_large_exports_that_differ_in_one_byte_stay_apart(store):
    one = bytes(4_000_000)
    other = one[:1_000_000] + b"\1" + one[1_000_001:]
    files = [clicked(store, content) for content in (one, other)]
    assert [store.read_file(file).content == one for file in files] == [True, False]


def test_other_users_clicks_do_not_remove_a_download_before_it_is_fetched(store, monkeypatch):
    file = clicked(store, b"her report")
    for _ in range(5):
        store.remove_orphaned_files()
    assert store.read_file(file).content == b"her report"
    monkeypatch.setattr(media, "SECONDS_TO_FETCH", -1)
    store.remove_orphaned_files()
    assert store.read_file(file) is None

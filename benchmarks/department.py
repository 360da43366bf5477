"""The BOT calculator with twenty users, a CT read and training, beside itself when idle.

The browsers share the server's cores. Each user changes an input every ten seconds or so.
"""

import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import psutil

from benchmarks.harness import Timing
from benchmarks.page_clock import click_seconds, stage_button
from tests import browser as ui
from tests.shared import department

SECONDS_BETWEEN_CLICKS = 0.5  # among all the users


def run() -> list[Timing]:
    with (
        tempfile.TemporaryDirectory() as folder,
        ui.chromium() as browser,
        ui.running_app(Path(folder)) as app,
    ):
        users = [department.open_calculator(browser, app, 30)]
        idle = statistics.median(_laps(users * 20))
        users += [department.open_calculator(browser, app, 31) for _ in range(department.USERS - 1)]
        trainer, reader = department.prepare_training(browser, app), ui.new_page(browser)
        department.prepare_read(reader, app)
        ui.click(trainer, "Confirm and train")
        ui.click(reader, "Record my call")
        laps = _laps(users)
        for page in (trainer, reader):
            assert page.get_by_role("button", name="Cancel").count(), "A job ended too soon"
        server = psutil.Process(app.process.pid)
        memory = sum(each.memory_info().rss for each in [server, *server.children(recursive=True)])
    note = f"slowest {max(laps):.2f} s; server and workers {memory / 2**30:.1f} GB"
    size = f"{department.USERS} users, a CT read and training"
    busy = statistics.median(laps)
    return [Timing("BOT: click to result", "page", size, busy, "one user, idle", idle, note)]


def _laps(users: list[Any]) -> list[float]:
    laps = []
    for page in users:
        other = "I" if stage_button(page, "II").is_checked() else "II"
        laps.append(click_seconds(stage_button(page, other)))
        time.sleep(max(0, SECONDS_BETWEEN_CLICKS - laps[-1]))
    return laps

"""python -m benchmarks [AREA...]: run benchmarks, store their results, and rewrite the table."""

import json
import os
import re
import sys
import tempfile
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Timing

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "performance.md"
HEADER = "| Feature | Through | Input | Time | Peer | Its time | Speed-up | Also |"


def areas() -> list[str]:
    files = sorted(HERE.glob("[!_]*.py"))
    return [file.stem for file in files if "\ndef run(" in file.read_text("utf-8")]


def table(timings: list[Timing]) -> str:
    lines = [HEADER, "|---|---|---|--:|---|--:|--:|---|"]
    for t in timings:
        peer = ["", ""]
        if t.peer_seconds:
            peer = [_duration(t.peer_seconds), f"{_rounded(t.peer_seconds / t.seconds)}×"]
        cells = [t.feature, t.interface, t.size, _duration(t.seconds), t.peer, *peer, t.note]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def _duration(seconds: float) -> str:
    return f"{_rounded(seconds)} s" if seconds >= 1 else f"{_rounded(seconds * 1000)} ms"


def main(names: list[str]) -> None:
    for area in [] if names == ["--table"] else names or areas():
        with tempfile.TemporaryDirectory() as home:
            os.environ["GYNRISK_HOME"] = home
            timings = import_module(f"benchmarks.{area}").run()
        stored = json.dumps([asdict(timing) for timing in timings], indent=1, ensure_ascii=False)
        (HERE / "results" / f"{area}.json").write_text(stored + "\n", "utf-8")
        print(table(timings))
    if not names or names == ["--table"]:
        files = sorted((HERE / "results").glob("*.json"))
        rows = [Timing(**row) for file in files for row in json.loads(file.read_bytes())]
        old = PAGE.read_text("utf-8")
        PAGE.write_text(
            re.sub(rf"(?m)^{re.escape(HEADER)}(\n\|.*)*", lambda _: table(rows), old), "utf-8"
        )


if __name__ == "__main__":
    main(sys.argv[1:])

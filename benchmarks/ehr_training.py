"""Early warning: import and training, at a tenth of the paper's size and at its size."""

from pathlib import Path

import duckdb

from benchmarks.ehr import WOMEN, seconds_and_memory
from benchmarks.harness import Timing
from core.ehr.dataset import Dataset
from core.ehr.simulate import simulate_dataset
from core.storage import data_home


def write_event_table(dataset: Dataset, path: Path) -> int:
    """A dataset as a hospital would send them: CSV in order of date. Gives the number of rows."""
    files = [str(file) for file in sorted((dataset.folder / "data").iterdir())]
    query = """copy (select 'P' || subject_id as patient_id, time::date as date,
        if(code like 'LAB%', split_part(code, '//', 2), code) as code, numeric_value as value,
        nullif(split_part(code, '//', 3), '') as unit from read_parquet($files) order by time)
        to $path"""
    with duckdb.connect(config={"temp_directory": str(path.parent)}) as db:
        return db.execute(query, {"files": files, "path": str(path)}).fetchall()[0][0]


def run() -> list[Timing]:
    timings = []
    for women in (WOMEN // 10, WOMEN):
        folder = data_home() / str(women)
        rows = write_event_table(simulate_dataset(folder / "source", women, 12), folder / "a.csv")
        for feature, size, words in (
            ("import a CSV table", f"{rows / 1e6:.0f} million rows", ("import", folder / "a.csv")),
            ("train and test", f"{women:,} women", ("train", folder / "import")),
        ):
            seconds, memory = seconds_and_memory("ehr", *words, "--out", folder / words[0])
            timings.append(
                Timing(f"Early warning: {feature}", "command line", size, seconds, note=memory)
            )
    return timings

"""Measure every case of a manifest. One that cannot be measured keeps its place, and says why."""

from __future__ import annotations

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from ..errors import InputError
from ..jobs import Progress, silent
from .manifest import Case
from .measure import Measurements, measure

# Each thread holds one study in memory.
THREADS = min(os.cpu_count() or 1, 2)


@dataclass(frozen=True)
class MeasuredCase:
    """Either ``measurements`` or a ``problem``."""

    case: Case
    measurements: Measurements | None = None
    problem: str = ""

    def as_row(self) -> dict[str, Any]:
        return self._heading() | (self.measurements.as_row() if self.measurements else {})

    def as_json(self) -> dict[str, Any]:
        return self._heading() | (self.measurements.as_json() if self.measurements else {})

    def _heading(self) -> dict[str, Any]:
        return {"patient_id": self.case.patient_id, "problem": self.problem, "roi": self.case.roi}


def measure_cases(
    cases: Sequence[Case], radiomics: bool = True, progress: Progress = silent
) -> list[MeasuredCase]:
    """A result for each case, in their order."""

    def measure_case(case: Case) -> MeasuredCase:
        try:
            return MeasuredCase(case, measure(*case.load(), radiomics))
        except InputError as error:
            return MeasuredCase(case, problem=str(error))

    results = []
    pool = ThreadPoolExecutor(THREADS)
    try:
        for result in pool.map(measure_case, cases):
            results.append(result)
            progress(len(results) / len(cases), f"Measured {len(results):,} of {len(cases):,}")
    finally:
        pool.shutdown(cancel_futures=True)
    return results

"""The fate of every staged row: used, unmapped, invalid or duplicate."""

from collections import Counter
from collections.abc import Iterator
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa

from ...errors import InputError, quote
from ..dataset import SHARD_EVENTS, SHARD_PATIENTS
from ..records import NEVER, Records
from ..units import conversion_factor
from ..variables import BIRTH, FEMALE, MALE, RECORD_END, SIMULATED, Variables
from .codes import CodeBook
from .staging import CODE_MARK, PAIR_MARK, Staging

LISTED_CODES = 30
MAX_DISTINCT_CODES = 2_000_000
_MEANINGS = pa.schema(
    {"codes": pa.string(), "unit": pa.string(), "code": pa.int16(), "is_lab": pa.bool_()}
    | {"factor": pa.float64(), "low": pa.float64(), "high": pa.float64(), "no_factor": pa.string()}
)

# `fault` is null for a row that is used, and empty for one that is unmapped.
_CHECKED = """
create table checked as
select source, patient, code, counted,
    if(code in $undated, null, day - date '1970-01-01')::int as day_number,
    if(is_lab, try_cast(value * factor as float), null) as result,
    case
        when problem is not null then problem
        when code is null then ''
        when patient is null then 'No patient id'
        when code in $undated then null
        when day is null or day not between date '1800-01-01' and date '2300-12-31'
            then 'No date, or one that cannot be read'
        when partial and code <> $birth then 'The date gives no day'
        when day > $latest and code <> $record_end then 'Dated in the future'
        when not is_lab then null
        when value is null then 'No numeric result'
        when factor is null then no_factor
        when result is null or not result between low::float and high::float
            then 'Outside the valid range'
    end as fault
from staged left join {meanings} using (codes, unit)
"""
_PATIENTS = """
create table patients as
with found as (
    select patient, try_cast(patient as bigint) as number,
        min(day_number) filter (code = $birth and fault is null) as birth,
        max(day_number) filter (code = $birth and fault is null) as other_birth
    from checked where patient is not null group by patient
)
select patient, birth, other_birth,
    (row_number() over (order by number, patient) - 1)::int as position,
    if(bool_and(coalesce(number::varchar = patient, false)) over (), number, position + 1)
        as subject
from found
"""
# A year of birth alone is taken at its middle, so an event may come half a year before it.
_JUDGED = """
create table judged as
select source::smallint as source, position, code, counted, day_number, result,
    case
        when fault is not null then fault
        when code = $birth and birth <> other_birth then 'Two different dates of birth'
        when day_number < birth - 183 then 'Dated before birth'
    end as fault
from checked left join patients using (patient)
order by position
"""


class Judge:
    """Sorts staged rows into shards of records, and keeps the count of what became of each."""

    def __init__(self, staging: Staging, variables: Variables, book: CodeBook) -> None:
        self._staging, self._variables, self._db = staging, variables, staging.db
        self._unmapped: Counter[str] = Counter()
        self._duplicates = np.zeros(len(staging.labels), dtype=np.int64)
        self._db.execute(f"create temp view staged as {' union all '.join(staging.selects)}")
        self._meaning_table = staging.register(self._meanings(book))

    def _meanings(self, book: CodeBook) -> pa.Table:
        """What each distinct pair of codes and unit means."""
        seen = self._db.execute(
            f"""select codes, unit, count(*) filter (counted and problem is null)
            from staged group by all limit {MAX_DISTINCT_CODES + 1}"""
        ).fetchall()
        if len(seen) > MAX_DISTINCT_CODES:
            raise InputError(f"The export has over {MAX_DISTINCT_CODES:,} different codes.")
        rows = []
        for codes, unit, count in seen:
            own = [pair.partition(CODE_MARK)[::2] for pair in codes.split(PAIR_MARK)]
            others = [alias for pair in own for alias in self._staging.aliases.get(pair, ())]
            if (match := book.find(own + others)) is None:
                self._unmapped[_shown(*own[0])] += count
                continue
            row = {"codes": codes, "unit": unit, "code": self._variables.position[match.code]}
            row["is_lab"] = bool(match.worth)
            if match.worth and match.variable:
                stated = unit or match.unit or ""
                row["factor"] = conversion_factor(stated, match.worth)
                row["low"], row["high"] = match.variable.valid
                row["no_factor"] = f"Cannot convert from {stated[:30]}" if stated else "No unit"
            rows.append(row)
        return pa.Table.from_pylist(rows, _MEANINGS)

    def judge(self) -> None:
        position, today = self._variables.position, date.today()
        # De-identified exports often lie wholly in the future; elsewhere such a date is a slip.
        [(shifted,)] = self._db.execute(
            "select avg((day > ?)::int) > 0.5 from staged", [today]
        ).fetchall()
        birth = {"birth": position[BIRTH]}
        limits = {
            "undated": [position[code] for code in (FEMALE, MALE, SIMULATED)],
            "record_end": position[RECORD_END],
            "latest": date.max if shifted else today,
        }
        self._db.execute(_CHECKED.format(meanings=self._meaning_table), birth | limits)
        self._staging.release()
        self._db.execute(_PATIENTS, birth)
        if rounded := self._db.execute(
            r"select patient from patients where patient ~ '-?\d([.,]\d+)?[eE]\+\d+' limit 1"
        ).fetchone():
            raise InputError(
                f"The patient id {quote(rounded[0])} was rounded, probably by a spreadsheet, so "
                "different patients may now share it. Export the ids again, as text."
            )
        self._db.execute(_JUDGED, birth)
        self._db.execute("drop table checked")

    def shards(self, all_female: bool) -> Iterator[tuple[float, Records, list[str]]]:
        """The share done so far, and each shard's records and patient ids."""
        counts = self._db.execute(
            """select count(judged.position) as events from patients
            left join (select position from judged where fault is null) judged using (position)
            group by patients.position order by patients.position"""
        ).fetchnumpy()["events"]
        if not len(counts):
            raise InputError("No row names a patient. Check the column of patient ids.")
        reached, start = np.cumsum(counts), 0
        while start < len(counts):
            full = int(np.searchsorted(reached, reached[start] + SHARD_EVENTS))
            end = min(start + SHARD_PATIENTS, max(full, start + 1))
            yield start / len(counts), *self._shard(start, end, all_female)
            start = end

    def _shard(self, start: int, end: int, all_female: bool) -> tuple[Records, list[str]]:
        within = f"position >= {start} and position < {end}"
        people = self._db.execute(
            f"select subject, patient from patients where {within} order by position"
        ).fetchnumpy()
        female, male = (self._variables.position[code] for code in (FEMALE, MALE))
        assumed = f"""union all select position - {start}, {-NEVER}, {female}, 'nan', 0, false
            from patients where {within} and position not in
                (select position from judged where {within} and fault is null and code = {male})"""
        found = self._db.execute(
            f"""from (select position - {start} as patient, coalesce(day_number, {-NEVER}) as day,
                code, coalesce(result, 'nan') as value, source, counted
            from judged where {within} and fault is null {assumed if all_female else ""})
            order by patient, day, code, value, counted desc, source"""
        ).fetchnumpy()
        kinds = {"patient": np.int32, "day": np.int32, "code": np.int16, "value": np.float32}
        patient, day, code, value = (np.asarray(found[n], dtype=k) for n, k in kinds.items())
        repeats = np.zeros(len(day), dtype=bool)
        repeats[1:] = (np.diff(patient) == 0) & (np.diff(day) == 0) & (np.diff(code) == 0)
        repeats[1:] &= (value[1:] == value[:-1]) | np.isnan(value[1:])
        self._duplicates += np.bincount(
            found["source"][repeats & found["counted"]], minlength=len(self._duplicates)
        )
        columns = (column[~repeats] for column in (patient, day, code, value))
        records = Records(self._variables, np.asarray(people["subject"], np.int64), *columns)
        return records, list(people["patient"])

    def account(self) -> dict[str, Any]:
        """What became of every row. Call it once all the shards have been taken."""
        labels = self._staging.labels
        tables = [
            {"table": label, "rows": 0, "used": -twice, "unmapped": 0, "invalid": 0}
            | {"duplicate": twice}
            for label, twice in zip(labels, self._duplicates.tolist(), strict=True)
        ]
        invalid: Counter[tuple[str, str]] = Counter()
        for source, fault, code, count in self._db.execute(
            "select source, fault, code, count(*) from judged where counted group by all"
        ).fetchall():
            tables[source]["rows"] += count
            tables[source][{None: "used", "": "unmapped"}.get(fault, "invalid")] += count
            if fault:
                name = labels[source] if code is None else self._variables.codes[code]
                variable = self._variables.by_code.get(name)
                invalid[variable.label if variable else name, fault] += count
        return {
            "tables": tables,
            "invalid": [
                {"variable": name, "reason": reason, "rows": count}
                for (name, reason), count in _commonest(invalid)
            ],
            "unmapped": [
                {"code": code, "rows": count} for code, count in _commonest(+self._unmapped)
            ][:LISTED_CODES],
        }


def _commonest(counts: Counter[Any]) -> list[tuple[Any, int]]:
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))


def _shown(system: str, code: str) -> str:
    short = {"http://loinc.org": "LOINC", "http://snomed.info/sct": "SNOMED"}.get(system, system)
    if system == "practitioner":
        return "visit without a known specialty"
    return f"{short} {code[:80]}".strip() or "(no code)"

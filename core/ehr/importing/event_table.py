"""Plain event tables and MEDS, which is one with its own column names and code style."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ...errors import InputError, listed, quote
from ..variables import BIRTH, DEATH
from .sources import kind_of
from .staging import Source, Staging, fixed, pairs

COLUMNS = {
    "patient_id": ("patient_id", "subject_id", "person_id", "patient", "mrn", "id"),
    "date": ("date", "event_date", "time", "datetime", "timestamp", "day", "days"),
    "code": ("code", "event", "test", "variable"),
    "system": ("system", "code_system", "vocabulary", "vocabulary_id"),
    "value": ("numeric_value", "value", "result", "value_as_number"),
    "unit": ("unit", "units", "uom"),
    "sex": ("sex", "gender"),
    "birth_date": ("birth_date", "date_of_birth", "dob", "birth_year", "year_of_birth"),
    "death_date": ("death_date", "date_of_death"),
}
_SEX_CODES = "('sex', 'Sex', 'SEX', 'gender', 'Gender', 'GENDER')"
TABLE_KINDS = ("csv", "tsv", "xlsx", "xls", "parquet")


def meds_files(files: Sequence[Path]) -> list[Path]:
    """The files that hold MEDS events."""
    return [
        path
        for path in files
        if kind_of(path) == "parquet" and {"subject_id", "time", "code"} <= set(_names(path))
    ]


def stage_meds(staging: Staging, files: Sequence[Path]) -> None:
    events = staging.open(meds_files(files), "MEDS events")
    metadata = {path.name: path for path in files if path.parent.name == "metadata"}
    if (path := metadata.get("codes.parquet")) and "parent_codes" in _names(path):
        staging.files_read.add(path)
        for row in pq.read_table(path, columns=["code", "parent_codes"]).to_pylist():
            staging.aliases["", row["code"]] = [("", code) for code in row["parent_codes"] or ()]
    patient = None
    if (path := metadata.get("patients.parquet")) and "patient_id" in _names(path):
        ids = staging.open([path], path.name).name
        events.joins.append(f"left join {ids} on {ids}.subject_id = {events.name}.subject_id")
        patient = f"{ids}.patient_id"
    _stage(staging, events, {"patient_id": "subject_id", "date": "time"}, patient)


def stage_tables(staging: Staging, files: Sequence[Path], chosen: Mapping[str, str]) -> None:
    """`chosen` names the column for any of `COLUMNS`; an empty name means that there is none."""
    if unknown := sorted(set(chosen) - set(COLUMNS)):
        raise InputError(f"{quote(unknown[0])} cannot be mapped. Choose from {listed(COLUMNS)}.")
    tables = files if len(files) == 1 else [f for f in files if kind_of(f) in TABLE_KINDS]
    if not tables:
        raise InputError("No OMOP tables, FHIR resources, MEDS files or event tables were found.")
    sources = [staging.open([path], path.name) for path in tables]
    for column in filter(None, chosen.values()):
        next((source for source in sources if source.find(column)), sources[0]).require(column)
    for source in sources:
        _stage(staging, source, chosen, alone=len(sources) == 1)


def _stage(
    staging: Staging,
    source: Source,
    chosen: Mapping[str, str],
    patient: str | None = None,
    alone: bool = True,
) -> None:
    spellings = {
        name: usual if name not in chosen else (chosen[name], *usual) if chosen[name] else ()
        for name, usual in COLUMNS.items()
    }
    column = {name: source.find(*names) for name, names in spellings.items()}
    patient = patient or source.id(source.require(*spellings["patient_id"] or ["patient_id"]))
    has_events = alone or bool(column["code"]) or not (column["birth_date"] or column["sex"])
    if has_events:
        code = source.text(source.require(*spellings["code"] or ["code"]))
        day = staging.day(source, source.require(*spellings["date"] or ["date"]))
        value, typed_unit = staging.quantity(source, column["value"])
        worded = source.text(source.find("text_value") or column["value"])
        code = f"if({code} in {_SEX_CODES}, 'SEX//' || {worded}, {code})"
        unit = f"coalesce({source.text(column['unit'])}, {typed_unit})"
        codes = pairs((source.text(column["system"]), code))
        staging.add(source, patient, codes, day=day, value=value, unit=unit)

    # A row of a table of patients is counted by the first fact that it gives.
    counted = not has_events
    for name, code in (("birth_date", BIRTH), ("sex", ""), ("death_date", DEATH)):
        if column[name]:
            text = source.text(column[name])
            staging.add(
                source,
                patient,
                fixed(code) if code else pairs(("''", f"'SEX//' || {text}")),
                day=staging.day(source, column[name] if code else None),
                where="true" if counted else f"{text} is not null",
                counted=counted,
            )
            counted = False


def _names(path: Path) -> list[str]:
    try:
        return pq.read_schema(path).names
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{quote(path.name)} is damaged, cut short, or not Parquet.") from error

"""The one table reader: CSV, TSV and Excel as people save them, to text cells."""

import csv
import datetime
import io
import re
import zipfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import pandas as pd

from .cells import decimal_mark, key
from .errors import InputError, listed, quote
from .table_layout import find_header, find_separator, split_rows

MAX_BYTES = 200 * 2**20
MAX_CELLS = 30_000_000
MAX_COLUMNS = 5_000
SUFFIXES = ("csv", "tsv", "txt", "xlsx", "xls")

_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,7})"[^>/]{0,200}>')
_SUMMARY_ROW = {"total", "totals", "grandtotal", "sum", "mean", "average"}


@dataclass(frozen=True)
class Table:
    """A table's cells as text, indexed by the row number that a spreadsheet would show."""

    cells: pd.DataFrame
    decimal: str | None = "."  # the file's decimal mark; None where it does not show one
    notes: tuple[str, ...] = ()  # what was skipped, to tell the user
    ragged: dict[int, str] = field(default_factory=dict)  # row number: why it cannot be trusted

    @property
    def columns(self) -> list[str]:
        return list(self.cells.columns)

    def column(self, name: str) -> str:
        """The column that a user means by `name`, in any case or punctuation."""
        matches = [name] if name in self.columns else self.matching(name)
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise InputError(f"{quote(name)} could be {listed(map(quote, matches), 'or')}.")
        shown = ", ".join(map(quote, self.columns[:40])) + (", …" * (len(self.columns) > 40))
        raise InputError(f"The table has no column {quote(name)}. Its columns are {shown}.")

    def matching(self, name: str) -> list[str]:
        return [column for column in self.columns if key(column) == key(name)]

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> "Table":
        """A table from a data frame; its first row is numbered 2, as below a header."""
        cells = frame.astype(object).where(frame.notna(), "").map(_cell_text)
        return cls(cells.set_axis(range(2, len(frame) + 2)).rename(columns=str))


def read_table(source: Path | str | bytes, *, keep_ragged: bool = False) -> Table:
    """Read a path or a file's content.

    A row with more or fewer cells than the header may have its values in the wrong columns. It is
    an error unless `keep_ragged` is set, when it is listed in `Table.ragged`.
    """
    content = source if isinstance(source, bytes) else _file_content(Path(source))
    if len(content) > MAX_BYTES:
        raise InputError(f"The table is larger than {MAX_BYTES >> 20} MB. Split it into parts.")
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        rows, notes = _workbook_rows(content)
        usual_decimal: str | None = "."
    else:
        text = decode(content)
        separator = find_separator(text)
        rows, notes = _text_rows(text, separator), []
        usual_decimal = None if separator == ";" else "."
    table = _tabulate(rows, notes, usual_decimal)
    if table.ragged and not keep_ragged:
        row, reason = next(iter(table.ragged.items()))
        raise InputError(f"Row {row} {reason}.")
    return table


def decode(content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(
            'The file is not UTF-8 text. Save it as "CSV UTF-8" or as an Excel workbook.'
        ) from None


def _file_content(path: Path) -> bytes:
    try:
        with path.open("rb") as handle:
            return handle.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _text_rows(text: str, separator: str) -> list[list[str]]:
    _check_size(text.count(separator) + max(text.count("\n"), text.count("\r")) * 3)
    rows: list[list[str]] = []
    try:
        rows.extend(split_rows(text, separator))
    except csv.Error as error:
        raise InputError(
            f"Row {len(rows) + 1} cannot be read ({error}). Look for a stray quotation mark."
        ) from None
    return rows


def _workbook_rows(content: bytes) -> tuple[list[list[str]], list[str]]:
    """The first visible sheet that holds anything."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        if content.startswith(b"PK"):
            _check_unpacked_size(content)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [s.name for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        for name in names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            if rows := sheet.to_python(skip_empty_area=False):
                notes = [f"Read the sheet {quote(name)}, of {len(names)}."] * (len(names) > 1)
                return [[_cell_text(cell) for cell in row] for row in rows], notes
    except (
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
        ValueError,
    ) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(
            "The file is not a readable Excel workbook: it is damaged, protected or another format."
        ) from None
    return [], []


def _check_unpacked_size(content: bytes) -> None:
    """A workbook is read as a full rectangle, so one stray far-off cell can exhaust memory."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > 5 * MAX_BYTES:
            raise InputError(f"The workbook unpacks to more than {5 * MAX_BYTES >> 20} MB.")
        for name in archive.namelist():
            if "worksheets/" in name and name.endswith(".xml"):
                with archive.open(name) as sheet:
                    _check_extent(sheet)


def _check_extent(sheet: IO[bytes]) -> None:
    """By its filled cells: a sheet's declared size may be absent, or count mere formatting."""
    rows, columns, text = 0, 0, b""
    while piece := sheet.read(2**22):
        text = text[-500:] + piece
        if cells := _FILLED_CELL.findall(text):
            letters, numbers = map(set, zip(*cells, strict=True))
            rows = max(rows, *map(int, numbers))
            columns = max(columns, *map(_column_number, letters))
            _check_size(rows * columns)


def _column_number(letters: bytes) -> int:
    return sum(26**place * (letter - 64) for place, letter in enumerate(reversed(letters)))


def _check_size(cell_count: int) -> None:
    if cell_count > MAX_CELLS:
        raise InputError(
            f"The table spans more than {MAX_CELLS:,} cells. Remove unused rows and columns."
        )


def _cell_text(value: object) -> str:
    if isinstance(value, float):
        # A fourth decimal keeps a stored 1.234 from being taken for 1234 beside decimal commas.
        return str(int(value)) if value.is_integer() else re.sub(r"\.\d{3}$", r"\g<0>0", str(value))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return str(value)


def _tabulate(rows: list[list[str]], notes: list[str], usual_decimal: str | None) -> Table:
    if max(map(len, rows), default=0) > MAX_COLUMNS:
        raise InputError(f"The table has more than {MAX_COLUMNS:,} columns.")
    header = find_header(rows)
    if header is None:
        raise InputError("The file is empty or has no row of column names.")
    numbered = enumerate(rows[header.first_data_row :], start=header.first_data_row + 1)
    body = {number: row for number, row in numbered if "".join(row).strip(" \t`\xa0")}
    if not body:
        raise InputError("The table has column names but no rows below them.")
    if any("".join(row).strip() for row in rows[: header.row]):
        notes.append(f"Took the column names from row {header.row + 1}.")
    if header.first_data_row > header.row + 1:
        notes.append(f"The header continues to row {header.first_data_row}.")
    last = next(reversed(body))
    if len(body) > 1 and _SUMMARY_ROW & {key(cell) for cell in body[last][:2]}:
        del body[last]
        notes.append(f"Left out row {last}, which is a summary.")

    width = len(header.names)
    _check_size(width * len(body))
    named = max(i for i, name in enumerate(rows[header.row], start=1) if name.strip())
    ragged = {}
    for number, row in body.items():
        if len(row) != width:
            if len(row) < named or "".join(row[width:]).strip():
                ragged[number] = (
                    f"has {len(row)} cells where the header has {named}, so its values may be in "
                    "the wrong columns; look for a missing or unquoted separator"
                )
            body[number] = (row + [""] * width)[:width]
    columns = zip(header.names, zip(*body.values(), strict=True), strict=True)
    stripped = {name: list(map(str.strip, cells)) for name, cells in columns}
    kept = {
        name: cells
        for (name, cells), title in zip(stripped.items(), rows[header.row], strict=True)
        if title.strip() or any(cells)
    }
    sample = {cell for cells in kept.values() for cell in cells[:200]}
    decimal = decimal_mark(sample) or (None if usual_decimal is None else _unless_commas(sample))
    return Table(pd.DataFrame(kept, index=list(body), dtype=object), decimal, tuple(notes), ragged)


def _unless_commas(sample: set[str]) -> str | None:
    """The point is the usual decimal mark, but not in a file that has numbers like 1,234."""
    return None if any(re.fullmatch(r"\W*\d+,\d+", cell) for cell in sample) else "."

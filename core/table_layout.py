"""Finding the table in a file as people save it: its separator, header and first data row."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from .cells import is_number, key, tidy

HEAD_ROWS = 60
_SEPARATORS = (",", ";", "\t", "|")
_UNIT = re.compile(
    r"\(.{1,20}\)|\[(?!not |unknown).{1,20}\]|units?|%|[cm]m|kg|g|ml|bpm|mm ?hg|days|months|years"
    r"|(x ?)?(10\^?\d+|[kmμunpd]?(g|mol|eq|u|iu)|beats)?/[mdμuc]?(l|min|m\^?2|mm\^?3)"
)


@dataclass(frozen=True)
class Header:
    """Column names, the row that holds them, and the first row of data (both counted from 0)."""

    names: list[str]
    row: int
    first_data_row: int


def find_separator(text: str) -> str:
    """The separator that puts the most of the first lines into rows of one width."""
    if declared := re.match(r'"?sep=(.)"?[\r\n]', text, re.IGNORECASE):
        return declared[1]

    def evenness(separator: str) -> tuple[int, int]:
        lines: Counter[int] = Counter()
        with suppress(csv.Error):  # quoted cells are malformed under a wrong separator
            for row in islice(split_rows(text[:500_000], separator), HEAD_ROWS):
                lines[len(row)] += 1 + sum(cell.count("\n") for cell in row)
        return max(((count, width) for width, count in lines.items() if width > 1), default=(0, 0))

    return max(_SEPARATORS, key=evenness)


def split_rows(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
    )


def find_header(rows: Sequence[Sequence[str]]) -> Header | None:
    """Skip titles above the header, and second headers below it. A row of units joins the names."""
    head = [[tidy(cell) for cell in row] for row in rows[:HEAD_ROWS]]
    widths = [_name_count(row) for row in head]
    if not any(widths):
        return None
    # A row with a stray separator can be wider than the header, so the usual length caps the aim.
    lengths = Counter(len(row) for row in head if any(row))
    widest = min(max(widths), max(lengths, key=lambda length: length * lengths[length]))
    enough = min(0.85 * widest, widest - 1) if widest > 3 else widest
    position = next(i for i, width in enumerate(widths) if width >= enough)
    names, first = head[position], position + 1
    while first < len(head):
        if _is_units_row(head[first]):
            units = [unit.strip("()[]-") for unit in head[first]] + [""] * len(names)
            names = [f"{n} ({u})" if n and u else n for n, u in zip(names, units, strict=False)]
        elif not _is_second_header(head[first], head[position]):
            break
        first += 1
    return Header(_distinct(names), position, first)


def _name_count(row: list[str]) -> int:
    """How many columns this row would name; 0 if it does not look like a header."""
    filled = [cell for cell in row if cell]
    if not filled or re.match(r"sep=|```", filled[0], re.IGNORECASE):
        return 0
    if 2 * sum(map(is_number, filled)) > len(filled) or len(set(filled)) + 1 < 0.7 * len(filled):
        return 0
    return len(filled) + (not row[0])  # R and pandas leave the row names' column unnamed


def _is_units_row(row: list[str]) -> bool:
    filled = [cell.casefold() for cell in row if cell.strip("-")]
    return any(row) and all(_UNIT.fullmatch(cell) for cell in filled)


def _is_second_header(row: list[str], names: list[str]) -> bool:
    """TCGA's clinical files repeat most names in a second row and give codes in a third."""
    filled = [cell for cell in row if cell]
    repeats = sum(bool(a) and key(a) == key(b) for a, b in zip(row, names, strict=False))
    return bool(filled) and (
        repeats > max(1, len(filled) // 4) or all(cell.startswith("CDE_ID") for cell in filled)
    )


def _distinct(names: list[str]) -> list[str]:
    """Number repeated names ("stage #2") and name blank ones by position."""
    seen: set[str] = set()
    distinct = []
    for position, name in enumerate(names, start=1):
        name = name or f"Column {position}"
        while name in seen:
            name = f"{name} #{position}"
        seen.add(name)
        distinct.append(name)
    return distinct

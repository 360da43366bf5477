"""Writing tables for spreadsheets, with users' text kept as text."""

import io

import numpy as np
import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "＝", "＋", "－", "＠")


def to_csv(
    frame: pd.DataFrame, *, for_excel: bool = False, significant_digits: int | None = None
) -> bytes:
    """UTF-8 CSV in which text that could run as a formula has an apostrophe before it.

    `for_excel` adds the byte-order mark without which Excel garbles accents.
    """
    text_columns = frame.select_dtypes(exclude=["number", "bool", "datetime"]).columns
    safe = frame.copy(deep=False)
    for column in text_columns:
        safe[column] = frame[column].astype(object).map(_inert)
    if significant_digits:
        # Each distinct number is formatted once: formatting is most of the cost of a long table.
        for column in frame.select_dtypes("float").columns:
            codes, distinct = pd.factorize(frame[column])
            texts = [f"{number:.{significant_digits}g}" for number in distinct.tolist()]
            safe[column] = np.array([*texts, ""], dtype=object)[codes]
    text = safe.rename(columns=_inert).to_csv(index=False, lineterminator="\n")
    return text.encode("utf-8-sig" if for_excel else "utf-8")


def to_xlsx(sheets: dict[str, pd.DataFrame]) -> bytes:
    """A workbook with a sheet for each frame and no formulas."""
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer, engine="openpyxl") as writer:
        for name, frame in sheets.items():
            printable = frame.replace(ILLEGAL_CHARACTERS_RE, "", regex=True)
            printable.to_excel(writer, sheet_name=name, index=False, freeze_panes=(1, 0))
            for column in writer.sheets[name].columns:
                longest = max(len(str(cell.value or "")) for cell in column[:50])
                writer.sheets[name].column_dimensions[column[0].column_letter].width = min(
                    longest + 3, 70
                )
                for cell in column:
                    if cell.data_type == "f":
                        cell.data_type = "s"
    return buffer.getvalue()


def _inert(value: object) -> object:
    if not isinstance(value, str) or not value.lstrip(" ").startswith(_FORMULA_STARTS):
        return value
    return value if value.removeprefix("-").isdecimal() else f"'{value}"  # ids can be negative

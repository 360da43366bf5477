"""Uploading a table, and confirming which column is which."""

from collections.abc import Sequence

import streamlit as st

from core.errors import InputError, listed, quote
from core.fields import Field, Number
from core.mapping import ID, ColumnMapping, header_unit, suggest_mapping, with_helpers
from core.tables import MAX_BYTES, SUFFIXES, Table, read_table
from pages.shared.layout import escape, release, show_error


def upload_table(label: str, *, key: str, keep_ragged: bool = False) -> Table | None:
    """An uploader whose table is kept, across pages too, until it is removed."""
    held = st.session_state.get(f"{key}:table")
    if held is None:
        upload = st.file_uploader(
            label,
            type=list(SUFFIXES),
            key=f"{key}:upload:{table_version(key)}",
            max_upload_size=MAX_BYTES >> 20,
        )
        if upload is None:
            return None
        try:
            hold_table(key, upload.name, read_table(upload.getvalue(), keep_ragged=keep_ragged))
        except InputError as error:
            show_error(error)
            return None
        release(upload)
        st.rerun()
    name, table = held
    with st.container(horizontal=True, vertical_alignment="center", border=True):
        size = f"{len(table.cells):,} rows, {len(table.columns):,} columns."
        st.markdown(f"**{escape(name)}** · {size} {escape(' '.join(table.notes))}", width="stretch")
        st.button("Remove", key=f"{key}:remove", on_click=clear_table, args=(key,))
    return table


def hold_table(key: str, name: str, table: Table) -> None:
    """Put a table in an uploader's place, as an example button does."""
    clear_table(key)
    st.session_state[f"{key}:table"] = (name, table)


def clear_table(key: str) -> None:
    st.session_state.pop(f"{key}:table", None)
    st.session_state[f"{key}:version"] = table_version(key) + 1


def table_version(key: str) -> int:
    """Changes with the table. Put it in the keys of widgets and jobs that depend on the table."""
    return st.session_state.get(f"{key}:version", 0)


def edit_mapping(table: Table, fields: Sequence[Field], *, key: str) -> ColumnMapping:
    """A column (and unit) picker for each field, starting from the suggested mapping.

    `key` is the uploader's. The caller's own button confirms the mapping.
    """
    suggested = suggest_mapping(table, fields)
    prefix = f"{key}:{table_version(key)}:map"
    columns: dict[str, str] = {}
    units: dict[str, str] = {}
    for name, candidates in suggested.ambiguous.items():
        st.warning(escape(f"Choose the column for {name}: {listed(map(quote, candidates), 'or')}."))
    with st.container(horizontal=True):
        for declared in (None, *with_helpers(fields)):
            name = declared.name if declared else ID
            # Only a picker with no default can be cleared, so the guess goes through its state.
            st.session_state.setdefault(f"{prefix}:{name}", suggested.columns.get(name))
            with st.container(width=220, gap="xsmall"):
                column = st.selectbox(
                    escape(declared.label) if declared else "Patient id",
                    table.columns,
                    index=None,
                    placeholder="Required"
                    if declared and declared.required
                    else "Not in the table",
                    key=f"{prefix}:{name}",
                    persist_state="session",
                )
                if column is None:
                    continue
                columns[name] = column
                if isinstance(declared, Number) and declared.units:
                    units[name] = _unit_picker(declared, column, f"{prefix}:{name}:{column}")
                first = [text for text in table.cells[column].iloc[:200].unique() if text][:3]
                st.caption(escape(", ".join(quote(text, 18) for text in first) or "No values"))
    return ColumnMapping(columns, units)


def _unit_picker(declared: Number, column: str, key: str) -> str:
    """Starts at the unit in the column's name; one we do not know is refused when it is read."""
    names = [unit.name for unit in declared.units]
    stated = header_unit(declared, column) or names[0]
    first = next((unit.name for unit in declared.units if unit.is_spelled(stated)), stated)
    options = list(dict.fromkeys([first, *names]))
    if len(options) == 1:
        return first
    label = f"Unit of {escape(declared.label)}"
    return st.selectbox(
        label, options, key=key, label_visibility="collapsed", persist_state="session"
    )

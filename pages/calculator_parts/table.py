"""Scoring an uploaded table with a calculator's models."""

import pandas as pd
import streamlit as st

from core.patients import blank_template
from core.spreadsheets import to_csv, to_xlsx
from core.survival.model import SurvivalModel
from core.survival.scoring import score_table
from core.survival.summary import heading
from core.survival.wording import duration
from pages.shared.layout import download, escape, evidence_badge
from pages.shared.tables import edit_mapping, table_version, upload_table

_ROWS_SHOWN = 1000
_EXCEL_ROWS = 20_000


def score_a_table(calculator_key: str, models: list[SurvivalModel]) -> None:
    key = f"{calculator_key}-table"
    fields = list({f.name: f for model in models for f in model.fields}.values())
    table = upload_table("A row a patient, as CSV, TSV or Excel", key=key, keep_ragged=True)
    if table is None:
        st.session_state.pop(f"{key}:scores", None)
        template = blank_template(fields)
        with st.container(horizontal=True):
            download("Blank template, Excel", lambda: to_xlsx(template), f"{key}-template.xlsx")
            download("Blank template, CSV", to_csv(template["patients"]), f"{key}-template.csv")
        return
    st.header("Check the columns", anchor=False)
    mapping = edit_mapping(table, fields, key=key)
    # A result is shown only for the table, mapping and models that it was made from.
    inputs = (table_version(key), mapping, [model.bundle.version for model in models])
    if st.button("Confirm and score", type="primary"):
        with st.spinner("Scoring"):
            scores = [score_table(model, table, mapping) for model in models]
        st.session_state[f"{key}:scores"] = (inputs, scores)
    scored_inputs, scores = st.session_state.get(f"{key}:scores", (None, []))
    if scored_inputs == inputs:
        for model, frame in zip(models, scores, strict=True):
            _show_scores(model, frame)


def _show_scores(model: SurvivalModel, scores: pd.DataFrame) -> None:
    name, unscored = model.bundle.name, scores[scores["problem"] != ""]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.header(escape(heading(model.outcome)), anchor=False, width="stretch")
        evidence_badge(model.bundle.evidence)
    st.markdown(
        f"**{len(scores) - len(unscored):,} of {len(scores):,} patients scored.** "
        + escape(f"The figures are the risk of {model.outcome.event}.")
    )
    if len(unscored):
        with st.expander(f"{len(unscored):,} not scored, and why", icon=":material/warning:"):
            st.text("\n".join(unscored["problem"].iloc[:200]))
    shown = scores.iloc[:_ROWS_SHOWN].drop(columns="evidence")
    columns = {}
    for months in model.horizons_months:
        for suffix, label in (("", f"By {duration(months)}"), ("_low", "low"), ("_high", "high")):
            shown[f"risk_{months:g}m{suffix}"] *= 100
            columns[f"risk_{months:g}m{suffix}"] = st.column_config.NumberColumn(
                label, format="%.0f%%"
            )
    st.dataframe(shown, hide_index=True, height=250, column_config=columns, placeholder="")
    with st.container(horizontal=True):
        download(
            "Results, CSV",
            lambda: to_csv(scores, for_excel=True, significant_digits=6),
            f"{name}-scores.csv",
            key=f"{name}:csv",
        )
        if len(scores) <= _EXCEL_ROWS:
            download(
                "Results, Excel",
                lambda: to_xlsx({"scores": scores}),
                f"{name}-scores.xlsx",
                key=f"{name}:xlsx",
            )

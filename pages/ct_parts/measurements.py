"""The measurements of the outlines, and their downloads."""

from __future__ import annotations

from functools import partial

import pandas as pd
import streamlit as st

from core.ct.export import to_dicom_seg, to_nifti
from core.ct.figures import hu_histogram
from core.ct.measure import TISSUES, Measurements
from core.spreadsheets import to_csv
from pages.ct_parts.workspace import OpenSeries
from pages.shared.layout import chart, download, escape


def show_sizes(series: OpenSeries, side: str, measured: Measurements) -> None:
    """A card with the three numbers that a report quotes."""
    drawing = series.drawings[side]
    with st.container(border=True, key=f"ct_sizes_{side}"):
        st.subheader(measured.name, anchor=False)
        row = st.container(horizontal=True, gap="medium")
        row.metric("Longest axial", f"{measured.longest_axial_mm:.0f} mm", width="content")
        digits = 1 if measured.volume_ml < 100 else 0
        row.metric("Volume", f"{measured.volume_ml:,.{digits}f} mL", width="content")
        row.metric("Mean density", f"{round(measured.mean_hu)} HU", width="content")
        notes = [f"The diameter is on slice {measured.longest_axial.slice_index + 1}."]
        if drawing.is_carried:
            count = len(drawing.drawn_slices)
            notes.append(
                f"Estimated from {count} drawn {'slice' if count == 1 else 'slices'}: "
                "scroll through it and correct it before you quote these numbers."
            )
        st.caption(" ".join(notes))
        outline = drawing.outline
        for note in measured.notes:
            if outline and note not in (*series.volume.notes, *outline.notes):
                st.warning(escape(note))


def show_densities(measured: list[Measurements]) -> None:
    table, histogram = st.columns([5, 6], gap="medium")
    table.table(
        pd.DataFrame({one.name: _density_rows(one) for one in measured}), border="horizontal"
    )
    table.caption("Tissue classes go by density alone: blood and mucin count as soft tissue.")
    with histogram:
        chart(hu_histogram(measured), alt="Histogram of the densities in each outline")


def show_radiomics(series: OpenSeries) -> None:
    with st.spinner("Computing the radiomic features"):
        features = {
            outline.name: series.measure(outline, radiomics=True).radiomics
            for outline in series.outlines.values()
        }
    st.dataframe(pd.DataFrame(features).rename_axis("Feature"))


def show_downloads(series: OpenSeries) -> None:
    outlines = list(series.outlines.values())

    def table() -> bytes:
        rows = [series.measure(outline, radiomics=True).as_row() for outline in outlines]
        return to_csv(pd.DataFrame(rows), for_excel=True)

    with st.container(horizontal=True):
        download("Measurements and radiomics (CSV)", table, "measurements.csv")
        obstacle = series.dicom_obstacle
        segmentation = partial(to_dicom_seg, series.volume, outlines)
        download("DICOM SEG", segmentation, "ovaries.dcm", disabled=bool(obstacle), help=obstacle)
        for side, outline in series.outlines.items():
            download(
                f"{outline.name} (NIfTI)", partial(to_nifti, [outline]), f"{side}-ovary.nii.gz"
            )


def _density_rows(one: Measurements) -> dict[str, str]:
    rows = {
        "Mean ± SD": f"{one.mean_hu:.1f} ± {one.sd_hu:.1f} HU",
        "Median": f"{round(one.median_hu)} HU",
        "10th to 90th centile": f"{round(one.p10_hu)} to {round(one.p90_hu)} HU",
        "Range": f"{round(one.min_hu)} to {round(one.max_hu)} HU",
    }
    for tissue in ("fluid", "soft_tissue", "fat", "calcium", "gas"):
        low, high = TISSUES[tissue]
        span = {"gas": f"below {high}", "calcium": f"from {low}"}.get(tissue, f"{low} to {high}")
        rows[f"{tissue.replace('_', ' ').capitalize()} ({span} HU)"] = (
            f"{one.fractions[tissue]:.1%}"
        )
    return rows

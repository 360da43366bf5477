"""Her age and tumour markers, and ROMA from them. The entries are shared by the two CT pages."""

from __future__ import annotations

import math
from dataclasses import dataclass

import streamlit as st

from core.ct import roma
from core.ct.models.clinical import AGE
from core.errors import InputError, listed
from core.fields import Number, Unit
from pages.ct_parts.workspace import workspace
from pages.shared.layout import escape, evidence_badge

_OWN_CUTOFF = "The laboratory's own cut-off"
_CUTOFF = Number(name="cutoff", label="Cut-off", units=(Unit("%"),), low=1, high=99)
_ADULT_YEARS = 18


@dataclass(frozen=True)
class Entries:
    """What was entered; None is unknown. With a `mistake`, nothing may be computed from them."""

    age: float | None
    menopausal: bool | None
    ca125: float | None
    he4: float | None
    cutoff: float | None
    mistake: bool

    def roma(self) -> roma.Roma | None:
        if self.mistake or (self.age or _ADULT_YEARS) < _ADULT_YEARS:
            return None
        if self.menopausal is None or not (self.ca125 and self.he4 and self.cutoff):
            return None
        return roma.roma(self.menopausal, self.ca125, self.he4, self.cutoff)


def clinical_form() -> Entries:
    key = workspace().key
    mistakes: list[str] = []

    def number(field: Number) -> float | None:
        label = f"{field.label} ({field.unit})"
        text = row.text_input(label, key=key(field.name), persist_state="session", width=130)
        try:
            value = field.read(text)
        except InputError as error:
            mistakes.append(f"{field.label}: {error}.")
            return None
        return None if math.isnan(value) else value

    row = st.container(horizontal=True)
    age, ca125, he4 = number(AGE), number(roma.CA125), number(roma.HE4)
    status = row.segmented_control(
        roma.MENOPAUSAL.label,
        roma.MENOPAUSAL.levels,
        format_func=str.capitalize,
        key=key("menopausal"),
        persist_state="session",
    )
    menopausal = None if status is None else status == "yes"
    assays = [*roma.ASSAY_CUTOFFS, _OWN_CUTOFF]
    assay = row.selectbox(
        "Assay", assays, None, key=key("assay"), persist_state="session", width=240
    )
    cutoff = None
    if assay == _OWN_CUTOFF:
        percent = number(_CUTOFF)
        cutoff = percent and percent / 100
    elif assay and menopausal is not None:
        cutoff = roma.ASSAY_CUTOFFS[assay][menopausal]
    for mistake in mistakes:
        st.error(escape(mistake), icon=":material/error:")
    return Entries(age, menopausal, ca125, he4, cutoff, bool(mistakes))


def show_roma(entries: Entries) -> None:
    result = entries.roma()
    if result:
        group = "High" if result.high_risk else "Low"
        row = st.container(horizontal=True, vertical_alignment="center")
        row.markdown(
            f"#### ROMA {result.risk:.1%}: {group.lower()} risk of epithelial ovarian cancer",
            width="content",
            anchors=False,
        )
        with row:
            evidence_badge(result.evidence)
        st.write(
            f"The cut-off is {result.cutoff:.1%}. ROMA sorts women into two groups from their "
            "blood tests; it does not use the images."
        )
    elif entries.age and entries.age < _ADULT_YEARS:
        st.warning(f"ROMA does not apply under the age of {_ADULT_YEARS}.")
    elif not entries.mistake:
        needed = {
            "CA-125": entries.ca125,
            "HE4": entries.he4,
            "the menopausal status": entries.menopausal,
            "the assay or cut-off": entries.cutoff,
        }
        st.write(
            f"For ROMA, enter {listed(name for name, value in needed.items() if value is None)}."
        )
    st.caption(roma.POPULATION)

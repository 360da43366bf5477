"""The survival estimator for cervical cancer."""

import streamlit as st

from core.cervical.examples import EXAMPLES
from core.cervical.fields import FIELDS, FIGO_STAGE, LOCAL_STAGE, POPULATION
from core.cervical.staging import LOCAL_EXTENTS, SUBSTAGES, substage_2014
from core.survival.assessment import Assessment
from pages.calculator_parts.calculator import Calculator, render_calculator
from pages.calculator_parts.form import Form


def _draw_stage(form: Form) -> None:
    st.session_state.setdefault(form.entry_key("edition"), "2018")
    edition = st.segmented_control(
        "FIGO edition",
        list(SUBSTAGES),
        required=True,
        key=form.entry_key("edition"),
        width="stretch",
        persist_state="session",
    )
    assert edition
    stage, local = form.choice(FIGO_STAGE, SUBSTAGES[edition]), None
    if stage and FIGO_STAGE.defers(stage):
        local = form.choice(LOCAL_STAGE, LOCAL_EXTENTS)
    form.entries["figo_substage"] = substage_2014(stage, edition, local)


def _cross_check(assessments: list[Assessment]) -> str:
    overall, progression_free = (each.answers for each in assessments)
    if all(a.chance + 0.005 >= b.chance for a, b in zip(overall, progression_free, strict=False)):
        return ""
    return (
        "Progression-free survival exceeds overall survival here. The two models were fitted "
        "separately, and only overall survival counts deaths from other causes."
    )


CALCULATOR = Calculator(
    key="cervical",
    title="Cervical cancer: survival",
    population=POPULATION,
    fields=FIELDS,
    models=[
        ("cervical-cox-os", "cervical-deep-os-teaching"),
        ("cervical-cox-pfs", "cervical-deep-pfs-teaching"),
    ],
    examples=EXAMPLES,
    passed_label="Years already survived",
    draw_stage=_draw_stage,
    cross_check=_cross_check,
)


def render() -> None:
    render_calculator(CALCULATOR)

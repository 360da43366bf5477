"""The list of pages, and links between them."""

from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

import streamlit as st
from threadpoolctl import threadpool_limits

from pages.shared.layout import guard

# Section: module in pages/, title, Material icon.
SECTIONS = {
    "": [("home", "Home", "home")],
    "Calculators": [
        ("bot", "BOT recurrence", "calculate"),
        ("cervical", "Cervical survival", "monitor_heart"),
    ],
    "CT": [
        ("ct_measure", "View and measure", "radiology"),
        ("ct_read", "Second read", "visibility"),
        ("reader_study", "Reader study", "groups"),
    ],
    "Early warning": [
        ("ehr_trajectory", "Risk trajectory", "timeline"),
        ("ehr_worklist", "Worklist", "checklist"),
        ("ehr_data", "Import records", "database"),
    ],
    "Your own models": [
        ("survival_training", "Train survival models", "model_training"),
        ("survival_validation", "Validate and recalibrate", "fact_check"),
        ("ct_training", "Train CT models", "model_training"),
        ("ehr_training", "Train early warning", "model_training"),
        ("models", "Models", "inventory_2"),
    ],
    "Learn": [("lessons", "Lessons", "school"), ("facts", "Facts sheets", "description")],
}
_ENTRIES = {name: (title, icon) for pages in SECTIONS.values() for name, title, icon in pages}


def page(name: str) -> Any:
    """The page of a module, for `st.navigation`, `st.page_link` or `st.switch_page`."""

    def render() -> None:
        with guard():
            _loaded(name).render()

    title, icon = _ENTRIES[name]
    return st.Page(
        render,
        title=title,
        icon=f":material/{icon}:",
        url_path=name.replace("_", "-"),
        default=name == "home",
    )


@cache
def _loaded(name: str) -> ModuleType:
    module = import_module(f"pages.{name}")
    # Spare BLAS threads spin after each small product, and take the cores from other users.
    threadpool_limits(1, "blas")
    return module


def link(name: str, label: str | None = None, **options: Any) -> None:
    st.page_link(page(name), label=label, **options)


def facts_link(model_name: str, label: str = "Facts sheet") -> None:
    link("facts", label, query_params={"model": model_name})

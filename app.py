"""GynRisk: navigation and the access check. Start it with `gynrisk` or `streamlit run app.py`."""

import streamlit as st

from core.evidence import DISCLAIMER
from core.storage import ASSETS
from pages.shared.layout import show_error
from pages.shared.navigation import SECTIONS, page

ICON, LOGO, STYLE = (
    (ASSETS / name).read_text("utf-8") for name in ("icon.svg", "logo.svg", "app.css")
)


def main() -> None:
    st.set_page_config(page_icon=ICON, layout="wide", initial_sidebar_state=240)
    st.logo(LOGO, icon_image=ICON, size="large")
    st.html(f"<style>{STYLE}</style>")
    menu = {section: [page(entry[0]) for entry in entries] for section, entries in SECTIONS.items()}
    st.navigation(menu, expanded=True).run()
    st.caption(DISCLAIMER)


# With a callable, every visit passes through main, even the first one to a bookmarked page.
app = st.App(main, on_script_error=show_error)

"""The peer of the calculator pages: one input, one number and three Plotly charts."""

import numpy as np
import plotly.graph_objects as go
import streamlit as st

if st.button("Load example"):
    st.session_state["stage"] = "I"
stage = st.segmented_control("FIGO stage", ["I", "II", "III"], key="stage")
if stage:
    years = np.linspace(0, 7, 85)
    st.html(f'<div class="gynrisk-answers"><strong>{len(stage)}</strong></div>')
    for rate in (0.01, 0.02, 0.03):
        curve = go.Scatter(x=years, y=np.exp(-rate * len(stage) * years))
        st.plotly_chart(go.Figure(curve), key=str(rate))

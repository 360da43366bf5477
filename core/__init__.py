"""Every computation and figure; never imports Streamlit."""

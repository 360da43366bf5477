"""Fitting survival models to a cohort, and comparing them."""

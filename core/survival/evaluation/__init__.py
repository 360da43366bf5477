"""Judging survival predictions against what happened to the patients."""

"""Survival in cervical cancer."""

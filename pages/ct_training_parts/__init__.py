"""Pieces of the CT training page."""

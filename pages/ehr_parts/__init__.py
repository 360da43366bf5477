"""Pieces of the early-warning pages."""

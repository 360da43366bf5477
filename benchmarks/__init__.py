"""Timings beside the best alternatives."""

"""Slice CNNs with meta-classifiers (Appl Sci 2025, doi 10.3390/app15063070)."""

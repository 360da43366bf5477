"""Classifiers fitted with scikit-learn, then stored and run as plain arrays."""

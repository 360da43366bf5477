"""Pieces of the pages that train and validate survival models."""

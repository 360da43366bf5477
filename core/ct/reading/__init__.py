"""Readers for CT images and outlines. They work in memory and write nothing to disk."""

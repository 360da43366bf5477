"""The survival engine, which knows no disease."""

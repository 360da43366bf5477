"""The gynrisk command."""

"""The parts of the reader study page."""

"""The computations behind the teaching lessons."""

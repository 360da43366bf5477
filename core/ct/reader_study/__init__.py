"""Reader studies as in Jan et al. 2023: unaided reads, a washout, then reads with the model."""

"""The 129 radiomic features of Jan et al. 2023, to IBSI definitions."""

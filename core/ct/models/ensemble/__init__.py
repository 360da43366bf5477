"""The radiomics ensemble (Jan et al. 2023, doi 10.1186/s13244-023-01412-x)."""

"""The CT second read: slice CNNs, the radiomics ensemble, their training and their use."""

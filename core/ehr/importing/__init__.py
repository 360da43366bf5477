"""Reading a hospital's export into a MEDS dataset."""

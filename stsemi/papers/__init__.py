"""What is particular to the papers of Wu and Liu: printed values, Table 7 and verdicts."""

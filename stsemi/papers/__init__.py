"""The reproduction of Wu et al. (2018) and Liu (2020): published values, claims and verdicts."""

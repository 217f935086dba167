"""Distances, density peaks and neighbor graphs: arrays in, arrays out."""

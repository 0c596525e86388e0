"""Causal direction and confounding between two attributes."""

"""Datasets: reading and checking tables, terminal sets, aggregates and graph filters."""

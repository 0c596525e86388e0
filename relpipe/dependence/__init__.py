"""Tests of dependence between relational variables."""

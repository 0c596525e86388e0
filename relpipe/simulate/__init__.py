"""Graph generators, random schemas and models, and attributes whose truth is known."""

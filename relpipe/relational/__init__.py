"""Schemas, paths, models, d-separation and back-door sets. Nothing here touches data."""

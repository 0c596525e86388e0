"""Individual, peer and total effects of a treatment."""

"""Learning a relational causal model from data or from an oracle."""

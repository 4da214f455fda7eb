"""Tokens, term counts, and the terms that tell labels apart."""

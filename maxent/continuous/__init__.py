"""Distributions of one real variable, or of more integers than can be listed."""

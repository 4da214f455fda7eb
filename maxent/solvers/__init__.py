"""Minimisers of smooth convex functions. They see only an objective."""

"""Counts or a covariance to entropy, information and test statistics. Each formula is here once."""

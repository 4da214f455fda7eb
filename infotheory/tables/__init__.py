"""Questions about a whole table."""

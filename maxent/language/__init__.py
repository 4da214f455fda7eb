"""Variables, expressions and constraints: what is known, with no numerics."""

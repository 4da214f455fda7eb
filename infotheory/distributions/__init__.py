"""What a measure is taken of: a table of counts or probabilities, or a normal distribution."""

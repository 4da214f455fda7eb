"""What users pass as X, turned into a matrix that multiplies."""

"""Integer codes to joint counts. Small jobs use NumPy; large ones use Numba, on threads."""

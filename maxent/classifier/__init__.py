"""The conditional maximum-entropy classifier, its solvers and feature induction."""

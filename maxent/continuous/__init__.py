"""Distributions of one real variable, or of more integers than can be listed.

`outcomes.fit_line` is the way in. These words are used throughout.

row     One side of a constraint, as a function g(x) whose mean must be 0, or on one side of 0.
break   A point where a function jumps, bends or blows up.
cut     A point that the line is integrated outward from: an end, a break or the centre. A finite
        cut is an anchor, and points are held as exact offsets from one.
arm     The stretch from a cut halfway to the next, or to infinity. Along it, t = ln(distance).
panel   A part of an arm, with one Gauss-Legendre rule. The solver sees only the active ones.
edge    A point where a panel must end. It is far cheaper than a cut.
listed  Integers that are summed one by one, and not integrated.
mark    A point near which there should be mass.
opaque  A function that is known only by its values, as one given to `.apply` is.
rough   A function that is opaque, oscillates, or steps without end.
"""

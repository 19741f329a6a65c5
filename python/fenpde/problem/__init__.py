"""From the user's SymPy equations to the numeric form that the solvers use."""

"""The only code that touches Numba's and llvmlite's insides."""

"""The Remote classes and the connection under them. No Numba."""

"""Figures, and the terminal scope."""

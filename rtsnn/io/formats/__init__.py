"""File formats, a module each."""

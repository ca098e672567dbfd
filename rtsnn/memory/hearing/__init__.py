"""Recordings as examples, and listening to a stream for them."""

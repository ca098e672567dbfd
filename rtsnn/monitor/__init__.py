"""Alarms in a stream: an associative memory of what is normal, and what it cannot recall."""

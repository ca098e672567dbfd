"""Inputs and outputs that cannot be read again: pipes, ports and devices."""

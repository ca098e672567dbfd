"""Blocks flow from a source, through processors, into sinks."""

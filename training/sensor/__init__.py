"""Fitting the `sensor` and `levels` presets, on generated signals alone."""

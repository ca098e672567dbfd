"""Motion and other short waveforms, whose shape matters as much as their spectrum."""

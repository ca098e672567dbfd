"""The `paper` preset: identical noisy nodes on a small-world graph, gated by correlation and averaged."""

from rtsnn.fhn.paper.preset import Paper

build = Paper

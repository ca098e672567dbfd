"""The denoiser: gated populations of FitzHugh-Nagumo nodes."""

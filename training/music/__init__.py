"""Training the network that finds music."""

"""What daemons and clients say to each other (docs/protocol.md). No sockets, no clock, no Numba."""

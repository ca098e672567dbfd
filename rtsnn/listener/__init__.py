"""Events and states in a stream."""

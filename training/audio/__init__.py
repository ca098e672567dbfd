"""What trains the gate of the `audio` preset."""

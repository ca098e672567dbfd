"""The classifier: encoders, memory layers, the readout and the model file."""

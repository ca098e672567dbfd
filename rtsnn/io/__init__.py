"""Getting samples in and out: files, pipes, audio devices and pictures."""

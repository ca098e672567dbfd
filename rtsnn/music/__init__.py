"""Finding the music in a sound, so that it can be left alone."""

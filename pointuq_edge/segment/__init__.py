"""From a frame to the objects in it."""

"""Where a tool can take hold of a detected object, and what lies on top of it."""

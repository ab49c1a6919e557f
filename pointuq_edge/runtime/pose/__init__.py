"""Models of objects, and fitting them to what a camera sees."""

"""A whole frame becomes objects: find the table, and split what stands on it."""

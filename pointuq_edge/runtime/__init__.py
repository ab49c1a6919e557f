"""The robot's side: the bundle, the store and the decision, in NumPy."""

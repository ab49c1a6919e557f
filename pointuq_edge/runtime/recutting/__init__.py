"""Recognition has a say in how a frame is cut into objects. docs/scenes.md describes it."""

"""Draws a frame with its objects' masks, names, poses and picks."""

from pointuq_edge.picture.drawing import colour_of, draw

__all__ = ["colour_of", "draw"]

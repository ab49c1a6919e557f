"""Procedural shapes, and a simulated depth sensor to scan them with."""

"""Protocols, metrics and reports. Every score comes from the robot's own preprocessing, graph and decision."""

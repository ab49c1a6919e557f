"""The machine that the robot runs on: what works on it, and how fast."""

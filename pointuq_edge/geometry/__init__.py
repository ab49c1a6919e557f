"""From raw points to the encoder's inputs. Training and the robot share all of it."""

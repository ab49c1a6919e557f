"""The HTTP API, with one router for each topic. A class's name is never part of a path, since it may be any text."""

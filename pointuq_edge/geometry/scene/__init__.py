"""The geometry of a whole frame: its planes, which of them are supports, and the boxes round objects."""

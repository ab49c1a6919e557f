"""Files become (N, 3) arrays, with one reader per format."""

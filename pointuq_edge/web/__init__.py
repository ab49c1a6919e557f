"""The page and its HTTP API: a thin shell over a `Recognizer` and its `Tracker`. It needs the web extra."""

"""The foundation segmenter: the built-in one prompts SAM 2, and depth chooses among its masks."""

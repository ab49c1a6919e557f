"""Files, bags, messages and arrays become frames."""

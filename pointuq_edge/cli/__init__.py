"""The `pointuq-edge` command."""

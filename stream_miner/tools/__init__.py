"""The work of the commands `check`, `produce`, `replay` and `reset`."""

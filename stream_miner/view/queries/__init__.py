"""The questions that a table answers."""

"""The work of the commands `check`, `produce` and `replay`, and of the operator's commands."""

"""The commands for an app that is in use: `status`, `dead-letters`, `forget` and `reset`."""

"""The topics that a worker publishes to: changes, rows, signals and dead letters."""

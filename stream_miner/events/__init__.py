"""What is read and written: events, files, segments, messages and snapshots. No network."""

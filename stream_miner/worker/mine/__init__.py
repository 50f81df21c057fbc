"""The mine agent's work: from segments to change messages and snapshots."""

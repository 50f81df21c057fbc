"""The route agent's work: from events to segments, by the hash of each key."""

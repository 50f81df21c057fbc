"""Consumer groups, and the protocol by which a partition's work is committed exactly once."""

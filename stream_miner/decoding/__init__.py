"""From a record's bytes to a document."""

"""The client of a schema registry that has Confluent's API."""

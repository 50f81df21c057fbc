"""Kafka clients, topics and the commit protocol. Nothing here knows of Faust."""

"""Kafka clients, topics and the transactional partition. No Faust."""

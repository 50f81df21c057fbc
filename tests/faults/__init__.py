"""Disturbs real workers on real Kafka, and compares what they publish with brute force."""

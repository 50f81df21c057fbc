"""Real Apache Kafka for tests, and a second client to check ours with."""

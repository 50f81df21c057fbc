"""The formats that we write to Kafka. Each has one schema for its writer and its readers."""

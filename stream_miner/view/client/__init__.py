"""The Python client: follows the output topic, and folds its messages into tables."""

"""Follows the output topic: the client, the HTTP API and the page."""

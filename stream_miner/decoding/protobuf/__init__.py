"""Protobuf: Google's library reads any message, and a kernel reads the usual ones sooner."""

"""The demo: a generated shop, mined and shown in one process."""

"""What a mapping makes of a sample of the input: the work of `stream-miner check`."""

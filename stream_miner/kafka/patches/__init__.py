"""What we change in aiokafka. This is the only package that touches its internals."""

"""What we change in aiokafka. This is the only package that touches its internals.

Each change is made to one of our own clients. Any other in the process stays as it was.
"""

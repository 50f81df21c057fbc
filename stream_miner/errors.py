"""Errors whose message is meant for the user. The command line prints them without a traceback."""


class MinerError(Exception):
    """Something that stops the work and cannot heal by itself."""


class InputError(MinerError, ValueError):
    """Bad use or bad input. The command line exits with 2."""

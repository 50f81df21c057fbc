"""Errors whose message is meant for the user. The command line prints them without a traceback."""

from collections.abc import Iterator


class MinerError(Exception):
    """Something that stops the work and cannot heal by itself."""


class InputError(MinerError, ValueError):
    """Bad use or bad input. The command line exits with 2."""


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """An error, what it was raised from, and so on."""
    while error is not None:
        yield error
        error = error.__cause__

"""The refusal of a result that is too large."""

from decimal import Decimal

from stream_miner.errors import InputError


class ResultTooLargeError(InputError):
    """A result that would not fit in `--max-result-size`."""

    def __init__(self, count: int, what: str, *, exact: bool, megabytes: int) -> None:
        self.count, self.exact = count, exact
        self._what, self._megabytes = what, megabytes
        amount = f"{count}" if count < 10**20 else f"{Decimal(count):.1e}"
        hedge = "at least " if not exact else "about " if count >= 10**20 else ""
        super().__init__(
            f"{hedge}{amount} {what} qualify: too many to hold "
            f"in {megabytes} MB (--max-result-size). Raise --min-support, or set --max-length"
        )

    def of_key(self, key: str) -> "ResultTooLargeError":
        """The same refusal, naming the key whose result it is."""
        what = f"{self._what} of the key {key!r}"
        return ResultTooLargeError(self.count, what, exact=self.exact, megabytes=self._megabytes)

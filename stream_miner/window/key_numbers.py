"""Numbers for keys that come and go, by which their facts are kept in arrays."""

# A Python int takes 32 bytes. Every partition numbers from zero, so all share the same objects.
_NUMBERS: list[int] = []


class KeyNumbers:
    def __init__(self) -> None:
        self.keys: list[str] = []  # by number; empty for one that is free
        self._free: list[int] = []

    def claim(self, keys: list[str]) -> list[int]:
        """A number for each key: a free one if there is any, or else the next."""
        numbers = [self._free.pop() for _ in range(min(len(keys), len(self._free)))]
        for number, key in zip(numbers, keys, strict=False):
            self.keys[number] = key
        first_new = len(self.keys)
        self.keys += keys[len(numbers) :]
        if (known := len(_NUMBERS)) < len(self.keys):  # another thread may do the same meanwhile
            _NUMBERS[known : len(self.keys)] = range(known, len(self.keys))
        return numbers + _NUMBERS[first_new : len(self.keys)]

    def release(self, numbers: list[int]) -> None:
        for number in numbers:
            self.keys[number] = ""
        self._free += numbers

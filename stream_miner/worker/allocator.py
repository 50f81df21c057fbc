"""Has glibc's allocator keep freed memory while the worker is busy, and give it back after.

With another C library, this does nothing.
"""

import asyncio
import ctypes
import time

CHECK_SECONDS = 1.0

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
# All in seconds of processor time. A worker is quiet if it used under _QUIET since the last check.
# It then trims after _LEAST_WORK, and a busy one after _MOST_WORK.
_QUIET, _LEAST_WORK, _MOST_WORK = CHECK_SECONDS / 4, 0.5, 30.0

_libc = ctypes.CDLL(None)


def keep_freed_buffers() -> None:
    """glibc would hand each batch's buffers back to the system, and fault them in again."""
    if mallopt := getattr(_libc, "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 128 << 20)


class HeapTrimmer:
    """Growing windows and large batches leave holes in the heap, which glibc never gives back."""

    def __init__(self) -> None:
        self._checked = self._trimmed = time.process_time()

    async def check(self, *_: object) -> None:
        now = time.process_time()
        is_quiet, self._checked = now - self._checked < _QUIET, now
        is_due = now - self._trimmed > (_LEAST_WORK if is_quiet else _MOST_WORK)
        if is_due and (trim := getattr(_libc, "malloc_trim", None)):
            await asyncio.to_thread(trim, 0)
            self._trimmed = time.process_time()

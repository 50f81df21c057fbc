"""Binary heaps for compiled code, in an array whose size the caller keeps. The least is first."""

from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from stream_miner.jit.dialect import specialised

PlaceMaker = Callable[[NDArray[Any], int, int, Any], int]
FirstRemover = Callable[[NDArray[Any], int, Any], None]


def heap_operations(priority_of: Callable[[Any, Any], int]) -> tuple[PlaceMaker, FirstRemover]:
    """Compile `make_place` and `remove_first` for an inline `priority_of(entry, context)`."""

    def make_place(heap: NDArray[Any], size: int, priority: int, context: Any) -> int:
        """Move entries aside for one more. Returns where the caller must write it."""
        at = size
        while at and priority_of(heap[(at - 1) >> 1], context) > priority:
            heap[at] = heap[(at - 1) >> 1]
            at = (at - 1) >> 1
        return at

    def remove_first(heap: NDArray[Any], size: int, context: Any) -> None:
        last, at = size - 1, 0
        while 2 * at + 1 < last:
            child = 2 * at + 1
            if child + 1 < last:
                child += priority_of(heap[child + 1], context) < priority_of(heap[child], context)
            if priority_of(heap[child], context) >= priority_of(heap[last], context):
                break
            heap[at] = heap[child]
            at = child
        heap[at] = heap[last]

    return specialised(make_place, priority_of), specialised(remove_first, priority_of)

"""The types of a kernel's arguments, told without numba."""

from typing import Any, NamedTuple


class Kind(NamedTuple):
    """A number, a tuple with its `items`, or any buffer, for which `of` is `memoryview`."""

    of: type
    items: tuple["Kind", ...] = ()
    format: str = ""
    dimensions: int = 0
    is_contiguous: bool = True
    is_read_only: bool = False


def kind_of(value: Any) -> Kind:
    if isinstance(value, tuple):
        return Kind(type(value), tuple(map(kind_of, value)))
    if type(value) in (bool, int, float):
        return Kind(type(value))
    with memoryview(value) as view:  # numpy's own numbers are buffers of no dimensions
        is_contiguous = view.c_contiguous or not view.nbytes
        return Kind(memoryview, (), view.format, view.ndim, is_contiguous, view.readonly)

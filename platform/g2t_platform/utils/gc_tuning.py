"""Reduces the time that the garbage collector spends on the objects that torch's imports create."""

import atexit
import gc


def raise_gc_threshold() -> None:
    """Make garbage collection less frequent, and skip the collection at exit.

    With the default threshold, collection takes a second during imports and another at exit.
    """
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)

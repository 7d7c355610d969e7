"""Telling the user about the one wait that happens only once."""

import logging
from functools import cache

from numba.core import event


class _Announcer(event.Listener):
    def on_start(self, compiling: event.Event) -> None:
        if compiling.data["dispatcher"].py_func.__module__.startswith("farsighted."):
            _announce()

    def on_end(self, compiling: event.Event) -> None:
        return


@cache
def _announce() -> None:
    logging.getLogger(__name__).info("Compiling for this machine; this happens only once.")


@cache
def announce_compiling() -> None:
    """Log one line if Numba really compiles a loop of ours, rather than loading it."""
    event.register("numba:compile", _Announcer())

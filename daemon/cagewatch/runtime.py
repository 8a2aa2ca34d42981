"""Process-wide settings. Commands apply them; imports never do."""

import gc
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

CONTROL_SOCKET = "control.sock"  # In the data directory.


class _WithoutPandas(PathFinder):
    """To every library it looks as if pandas were not installed."""

    @classmethod
    def find_spec(cls, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return None if fullname == "pandas" else super().find_spec(fullname, path, target)


def use_one_thread() -> None:
    """Call before NumPy or OpenCV is imported. On small windows, threads cost more than they save."""
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ[name] = "1"


def hide_pandas() -> None:
    """We never use it, but where it is installed Arrow and scikit-learn load it, for 0.3 s and 40 MB."""
    sys.meta_path[:] = [_WithoutPandas if each is PathFinder else each for each in sys.meta_path]


def allow_pandas() -> None:
    """Call before importing a library that needs it."""
    sys.meta_path[:] = [PathFinder if each is _WithoutPandas else each for each in sys.meta_path]


@contextmanager
def starting_up() -> Iterator[None]:
    """Hide what is loaded here from the garbage collector, which would stall a frame to walk through it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def log_to_stderr() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("cagewatch").setLevel(logging.INFO)


def switch_threads_quickly() -> None:
    """By default, a scrape or a checkpoint on another thread may keep a position waiting for 5 ms."""
    sys.setswitchinterval(0.0002)

"""The one way in which the package compiles a function."""

import os
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import numba
from numba.core.base import BaseContext
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys

from sktopic._source_hash import hash_module_sources

_OPTIONS: dict[str, Any] = {
    # These vectorise sums but, unlike full fastmath, keep NaN and infinity meaningful.
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
_SUBROUTINE_OPTIONS: dict[str, Any] = {
    "forceinline": True,
    "no_cpython_wrapper": True,
    # Counting references to the arguments would be atomic traffic that threads fight over.
    "_nrt": False,
}
# A full or read-only directory, and truncated files.
_DISK_FAULTS = (OSError, EOFError, pickle.UnpicklingError)


class _OptionalCache(FunctionCache):
    """Machine code on disk. It only saves time, so no fault of the disk may fail a call."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # Numba's own stamp covers only the function's file, and pip keeps cache files on upgrade.
        self._cache_file._source_stamp = hash_module_sources(Path(function.__code__.co_filename))

    def load_overload(self, sig: object, target_context: BaseContext) -> object:
        # Numba's own method first imports the whole compiler, which takes far longer than the
        # loading. Machine code needs only the runtime, and the symbols that `hashing` defines.
        rtsys.initialize(target_context)
        import_module("numba.cpython.hashing")
        try:
            return self._load_overload(sig, target_context)
        except _DISK_FAULTS:
            self._discard()
            return None

    def save_overload(self, sig: object, data: object) -> None:
        try:
            super().save_overload(sig, data)
        except _DISK_FAULTS:
            # The index is written first, and might now name the file of an older release's code.
            self._discard()

    def _discard(self) -> None:
        with suppress(OSError):
            os.remove(self._cache_file._index_path)


@contextmanager
def _compiler_switched_on() -> Iterator[None]:
    with global_compiler_lock:
        setting = vars(numba.config)["DISABLE_JIT"]
        vars(numba.config)["DISABLE_JIT"] = 0
        try:
            yield
        finally:
            vars(numba.config)["DISABLE_JIT"] = setting


def _compile_lazily(function: Callable[..., Any], **options: Any) -> Any:
    """Compile even under NUMBA_DISABLE_JIT: our vector instructions do not exist in Python."""
    with _compiler_switched_on():
        compiled: Any = numba.njit(**_OPTIONS, **options)(function)
    if vars(numba.config)["DISABLE_JIT"]:
        compiled.compile = _compiler_switched_on()(compiled.compile)
    return compiled


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, release the GIL, and keep the machine code on disk."""
    compiled = _compile_lazily(function, nogil=True)
    # Compile without a cache if no directory is writable (RuntimeError) or no source is readable.
    with suppress(RuntimeError, OSError):
        compiled._cache = _OptionalCache(function)
    return compiled


def subroutine(function: Callable[..., Any]) -> Any:
    """Compile a function that allocates nothing, to be inlined into the kernels that call it."""
    return _compile_lazily(function, **_SUBROUTINE_OPTIONS)

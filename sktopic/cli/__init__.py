"""The ``sktopic`` command: arguments, one table reader, and then the public API."""

import gc
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from sktopic.cli._arguments import make_parser
from sktopic.cli._console import Console
from sktopic.cli._errors import InputError

__all__ = ["main"]

_EXTRA = ("jinja2", "pandas", "pyarrow", "python_calamine")
# The codes that shells give to Ctrl-C and to a closed pipe.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit code."""
    options = make_parser().parse_args(arguments)
    console = Console(options.quiet)
    try:
        _check_extra()
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: console.warn(str(message))
            _import_command(options.command).run(options, console)
    except KeyboardInterrupt:
        console.warn("Interrupted.")
        return _INTERRUPTED
    except BrokenPipeError:
        # Python would fail again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    # The estimators refuse data that they cannot use with a ValueError.
    except (InputError, MemoryError, OSError, ValueError) as error:
        console.warn(f"Error: {str(error) or 'there is not enough memory.'}")
        return 1
    return 0


def _import_command(name: str) -> ModuleType:
    """Import it only now, so that --help needs none of the numerical libraries."""
    # Searching their objects for garbage, again and again, would take half a second.
    gc.disable()
    try:
        return import_module(f"{__name__}._{name}")
    finally:
        gc.freeze()
        gc.enable()


def _check_extra() -> None:
    if missing := [name for name in _EXTRA if not find_spec(name)]:
        needs = f"The command needs {', '.join(missing)}."
        raise InputError(f'{needs} In a clone of sktopic, run: pip install ".[cli]"')

"""A hash of all the source code from which a module's kernels are compiled."""

import hashlib
import re
from functools import cache
from pathlib import Path

_PACKAGE_DIRECTORY = Path(__file__).parent
# The package uses absolute imports only. A match in a docstring merely adds a dependency.
_IMPORT_STATEMENT = re.compile(
    rb"^[ \t]*(?:from sktopic([\w.]*) import (\([^)]*\)|.*)|import sktopic([\w.]+))", re.MULTILINE
)


@cache
def hash_module_sources(path: Path) -> str:
    """Hash the file at `path` and every module of the package that it imports, transitively.

    Numba inlines the constants and subroutines of other modules into a kernel's machine code.
    """
    digests, pending = {}, [path]
    while pending:
        if (module_path := pending.pop()) not in digests:
            digests[module_path], imported_paths = _parse_module(module_path)
            pending += imported_paths
    return hashlib.sha256(b"".join(sorted(digests.values()))).hexdigest()


@cache
def _parse_module(path: Path) -> tuple[bytes, list[Path]]:
    """Return a file's digest and the files of the package that it imports directly."""
    source, imported_paths = path.read_bytes(), []
    for from_module, names, plain_module in _IMPORT_STATEMENT.findall(source):
        module = _PACKAGE_DIRECTORY.joinpath(*(from_module or plain_module).decode().split("."))
        if not module.is_dir():
            imported_paths.append(module.with_suffix(".py"))
            continue
        # A name that is imported from a package is a submodule, or else comes from its __init__.
        for name in re.findall(r"(?<!as )\b\w+", names.decode()) or ["__init__"]:
            candidates = [module / f"{name}.py", module / name / "__init__.py"]
            imported_paths.append(next(filter(Path.is_file, candidates), module / "__init__.py"))
    return hashlib.sha256(source).digest(), list(filter(Path.is_file, imported_paths))

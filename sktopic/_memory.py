"""How much memory this process may use."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath


@cache
def memory_limit(root: Path = Path("/")) -> float:
    """Return the bytes that the machine has, or fewer if a container or a job scheduler says so."""
    if not hasattr(os, "sysconf"):
        return math.inf  # Windows does not overcommit, so the allocation itself fails at once.
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for file in _limit_files(root):
        # Most of these files do not exist, and "max" stands for no limit.
        with suppress(OSError, ValueError):
            limits.append(int(file.read_text()))
    return min(limits)


def _limit_files(root: Path) -> Iterator[Path]:
    """Name the files that would limit this process's control group or one above it."""
    try:
        memberships = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return
    for membership in memberships:
        _, controllers, group = membership.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        # Version 1 has a tree for each controller, and version 2 has one without a name.
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        path = PurePosixPath(group.lstrip("/"))
        for level in (path, *path.parents):
            yield root / "sys/fs/cgroup" / controllers / level / name

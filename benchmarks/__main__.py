"""Print time ratios and quality beside other libraries."""

import argparse
import importlib
import os
import pkgutil
from pathlib import Path

from benchmarks import suites

SUITES = [module.name for module in pkgutil.iter_modules(suites.__path__) if module.name[0] != "_"]


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="CORPORA_DIR")
    parser.add_argument(
        "suites",
        nargs="*",
        metavar="SUITE[.PART]",
        help=f"any of {', '.join(SUITES)} (default: all)",
    )
    parser.add_argument("--list", action="store_true", help="name the parts and run nothing")
    parser.add_argument("--no-slow-peers", action="store_true", help="leave their columns empty")
    parser.add_argument("--seeds", type=int, default=3, help="fits in each mean (default: 3)")
    parser.add_argument(
        "--corpus",
        action="append",
        metavar="NAME",
        help="use this corpus in place of a part's usual ones; may be repeated",
    )
    return parser


def main() -> None:
    # These override OpenBLAS's choice of kernels, and it reads them when NumPy is imported.
    for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(variable, None)
    from threadpoolctl import threadpool_limits

    from benchmarks.protocol import N_THREADS, Run

    parser = make_parser()
    options = parser.parse_intermixed_args()
    if not options.folder.is_dir():
        parser.error(f"{options.folder} is not a folder")
    if options.seeds < 1:
        parser.error("--seeds must be at least 1")

    chosen = {}
    for request in options.suites or SUITES:
        suite = request.partition(".")[0]
        if suite not in SUITES:
            parser.error(f"there is no suite {suite}; choose from {', '.join(SUITES)}")
        module = importlib.import_module(f"{suites.__name__}.{suite}")
        parts = {f"{suite}.{part.__name__}": part for part in module.PARTS}
        if request != suite and request not in parts:
            parser.error(f"there is no part {request}; choose from {', '.join(parts)}")
        chosen |= parts if request == suite else {request: parts[request]}

    run = Run(
        options.folder,
        seeds=range(options.seeds),
        slow_peers=not options.no_slow_peers,
        chosen_corpora=options.corpus,
    )
    for name, part in chosen.items():
        print(f"{name}: {part.__doc__.splitlines()[0]}", flush=True)
        if not options.list:
            with threadpool_limits(N_THREADS):
                run.print_table(part(run))


if __name__ == "__main__":
    main()

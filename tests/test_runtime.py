"""The package in unusual processes: beside other threads, in containers, with a failing disk."""

import multiprocessing
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import sktopic
from sktopic import _blas, _validation
from sktopic._blas import single_threaded_blas
from sktopic._memory import memory_limit
from sktopic._threads import count_threads


def run_python(code, cwd=None, **environment):
    result = subprocess.run(
        [sys.executable, "-B", "-c", code],
        cwd=cwd,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def test_the_package_imports_its_parts_on_first_use():
    code = "import sys, sktopic; print({'numba', 'numpy', 'sklearn'} & set(sys.modules))"
    assert run_python(code) == "set()"
    estimators = set(sktopic.__all__) - {"__version__"}
    assert {getattr(sktopic, name).__name__ for name in estimators} == estimators
    assert estimators <= set(dir(sktopic))
    exported = {*sktopic.lda.__all__, *sktopic.neural.__all__, *sktopic.cluster.__all__}
    exported |= set(sktopic.aspects.__all__) - {"Analysis", "Clauses", "Mentions"}
    assert estimators == exported
    assert not hasattr(sktopic, "Missing")


def blas_limits():
    return {lib["num_threads"] for lib in threadpool_info() if lib["user_api"] == "blas"}


@pytest.fixture
def three_blas_threads():
    libraries = _blas._libraries(per_thread=False).lib_controllers
    if not libraries:
        pytest.skip("this BLAS has no limit for the whole process")
    before = [library.num_threads for library in libraries]
    with _blas._brief_claim():
        for library in libraries:
            library.set_num_threads(3)
    yield
    with _blas._brief_claim():
        for library, limit in zip(libraries, before, strict=True):
            library.set_num_threads(limit)


@pytest.mark.usefixtures("three_blas_threads")
@pytest.mark.parametrize("their_limit", [1, 2, 3])
@pytest.mark.parametrize("order", ["OTOT", "OTTO", "TOTO", "TOOT"])
def test_blas_is_restored_beside_the_limits_of_another_thread(order, their_limit, monkeypatch):
    """In `order`, our hold (O) and their block (T) are each entered and then left."""
    monkeypatch.setattr(_blas, "_SECONDS_OF_PATIENCE", 0.01)

    def stay_in(make_context):
        with make_context():
            yield

    ours, theirs = stay_in(single_threaded_blas), stay_in(lambda: threadpool_limits(their_limit))
    with ThreadPoolExecutor(1) as other:
        for turn in order:
            next(ours, None) if turn == "O" else other.submit(next, theirs, None).result()
        while _blas._shared_limit._is_waiting:
            time.sleep(0.001)
    assert blas_limits() == {3}


KERNEL = """
import numpy as np
from sktopic import _simd
from sktopic._jit import kernel, subroutine

@subroutine
def scaled(x):
    return _simd.total(_simd.load(x, 0) * {factor})

@kernel
def answer():
    return scaled(np.ones(16, np.float32)) + np.arange(3).sum() + (hash("a") == hash("b"))
"""
CALL = "import user; print(user.answer(), sum(user.answer.stats.cache_hits.values()))"


@pytest.fixture
def call(tmp_path):
    (tmp_path / "user.py").write_text(KERNEL.format(factor=1))
    return lambda before="", after="", **environment: run_python(
        "\n".join([before, CALL, after]), tmp_path, NUMBA_CACHE_DIR=str(tmp_path), **environment
    )


def test_kernels_compile_under_numba_disable_jit_and_other_code_does_not(call):
    after = "import numba; print(type(numba.njit(lambda: 0)).__name__)"
    assert call(after=after, NUMBA_DISABLE_JIT="1") == "19.0 0\nfunction"


def test_a_failing_cache_neither_fails_a_call_nor_serves_old_code(call, tmp_path):
    pytest.importorskip("resource")
    assert call() == "19.0 0"
    (tmp_path / "user.py").write_text(KERNEL.format(factor=10))
    # The index fits into this size and the machine code does not.
    full_disk = "from resource import *; setrlimit(RLIMIT_FSIZE, (4096, 4096))"
    assert call(before=full_disk) == "163.0 0"
    assert call() == "163.0 0"
    for file in tmp_path.rglob("*.nb[ic]"):
        file.write_bytes(file.read_bytes()[:40])
    assert call() == "163.0 0"
    assert call() == "163.0 1"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_all_cores_count_in_a_daemon_process():
    cores = joblib.cpu_count()
    with multiprocessing.get_context("fork").Pool(1) as daemons:
        counts = daemons.map(count_threads, [-1, -2, -10_000, None, 3])
    assert counts == [cores, max(cores - 1, 1), 1, 1, 3]


@pytest.mark.skipif(not hasattr(os, "sysconf"), reason="needs POSIX")
@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", {"memory.max": 2**20}),
        ("0::/jobs/7", {"jobs/7/memory.max": "max", "jobs/memory.max": 2**20}),
        ("5:cpu:/\n4:memory:/docker/7", {"memory/memory.limit_in_bytes": 2**20}),
        ("4:memory:/a:b", {"memory/a:b/memory.limit_in_bytes": 2**20}),
    ],
)
def test_the_memory_of_a_container_is_the_limit(membership, files, tmp_path, monkeypatch):
    contents = {f"sys/fs/cgroup/{name}": value for name, value in files.items()}
    for name, content in {"proc/self/cgroup": membership, **contents}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert memory_limit(tmp_path) == 2**20 < memory_limit(tmp_path / "no container")
    monkeypatch.setattr(_validation, "memory_limit", lambda: memory_limit(tmp_path))
    with pytest.raises(MemoryError, match="may use"):
        sktopic.DPPKMeans(200).fit([[row] for row in range(200)])


def test_a_change_in_an_imported_module_recompiles_a_kernel(call, tmp_path):
    package = tmp_path / "sktopic"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(sktopic.__file__).parent, package, ignore=ignored)
    (package / "_outer.py").write_text("from sktopic import (\n    _inner,\n)\nFACTOR = _inner.X")
    source = KERNEL.format(factor="FACTOR") + "from sktopic._outer import FACTOR\n"
    (tmp_path / "user.py").write_text(source)
    (package / "_inner.py").write_text("X = 1")
    assert call() == "19.0 0"
    (package / "_unrelated.py").write_text("X = 2")
    assert call() == "19.0 1"
    (package / "_inner.py").write_text("X = 2")
    assert call() == "35.0 0"

"""The manual's code runs, and its API page is complete."""

import importlib
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PUBLIC_PACKAGES = ["", ".datasets", ".dpp", ".inspection", ".metrics", ".model_selection"]
PUBLIC_PACKAGES += [".text"]


def python_of(markdown):
    """Blank all but the ``python`` blocks, so that a traceback has the page's line numbers."""
    script, inside = [], False
    for line in markdown.splitlines():
        is_fence = line.startswith("```")
        if is_fence:
            inside = line.strip() == "```python"
        script.append(line if inside and not is_fence else "")
    return "\n".join(script)


SCRIPTS = {
    page.name: python_of(page.read_text("utf-8"))
    for page in [ROOT / "README.md", *sorted(ROOT.glob("doc/*.md"))]
}


def test_only_python_blocks_are_kept():
    page = "Text\n```python\na = 1\n```\n```sh\nls\n```\n```python\nb = a\n```"
    assert python_of(page).split("\n") == ["", "", "a = 1", "", "", "", "", "", "b = a", ""]


@pytest.mark.parametrize("page", [page for page, script in SCRIPTS.items() if script.strip()])
def test_the_code_on_a_page_runs_without_warnings(page, tmp_path):
    # A process for each page, so that none leans on another's imports or leaves a Dask client.
    result = subprocess.run(
        [sys.executable, "-W", "error::UserWarning", "-c", SCRIPTS[page]],
        cwd=tmp_path,
        env=os.environ | {"MPLBACKEND": "agg", "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    assert result.returncode == 0, result.stderr


def test_the_api_page_lists_every_public_name():
    modules = [importlib.import_module(f"sktopic{package}") for package in PUBLIC_PACKAGES]
    public = {f"{module.__name__}.{name}" for module in modules for name in module.__all__}
    listed = re.findall(r"~(sktopic\.\S+)", (ROOT / "doc" / "api.md").read_text("utf-8"))
    assert sorted(listed) == sorted(public - {"sktopic.__version__"})

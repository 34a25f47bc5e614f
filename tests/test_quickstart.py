import re
import runpy
from pathlib import Path


def test_the_quickstart_scores_well_and_writes_a_report(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(Path(__file__).parents[1] / "examples" / "quickstart.py"))
    assert float(re.search(r"Test R²: (\S+)", capsys.readouterr().out)[1]) > 0.8
    assert "<mark" in Path("report.html").read_text("utf-8")

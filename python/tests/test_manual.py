"""The manual's examples in Python, as they are printed."""

import re
import shutil

from conftest import CHECKOUT

READING, MARKING = re.findall(
    r"```python\n(.*?)```", (CHECKOUT / "docs/reference/python.md").read_text(), re.DOTALL
)


def test_marking_and_then_reading(record, tmp_path, monkeypatch):
    around = "\nimport time, types\ngrid, comm = None, types.SimpleNamespace(Barrier=lambda: time.sleep(1.6))\n"
    record(around + MARKING)
    shutil.copy(tmp_path / "program.weft", tmp_path / "run.weft")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(READING, names)
    assert "step" in set(names["spans"]["name"])
    assert names["messages"].is_empty()
    assert "compute" in names["trace"].spans()["name"].to_pylist()

"""What a type checker sees."""

import sys
from pathlib import Path

import pytest
from conftest import run

USE = """
import pyarrow as pa
import weftline
from typing_extensions import assert_type

@weftline.span
def bare(size: int) -> float:
    with weftline.span("x", size=size).waits():
        return 0.5

@weftline.span("name")
async def named(size: int) -> str:
    return ""

async def main() -> None:
    assert_type(bare(1), float)
    assert_type(await named(1), str)
    assert_type(weftline.open("t").spans(start="1s", processes=range(2)), pa.Table)
    # Strict checking fails if these are no errors.
    bare("1")  # type: ignore[arg-type]
    weftline.open("t").spans(begin=0)  # type: ignore[call-arg]
    weftline.open("t").table("spams")  # type: ignore[arg-type]
"""


def test_the_package_is_typed_and_its_stub_is_true(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.chdir(tmp_path)
    run(sys.executable, "-m", "mypy", "--strict", "-c", USE)
    Path("allowed").write_text("weftline._native.__all__")
    run(sys.executable, "-m", "mypy.stubtest", "weftline._native", "--allowlist", "allowed")

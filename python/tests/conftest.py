"""Tests run the real `weftline`, which WEFTLINE_BIN names, on real programs."""

import json
import os
import subprocess
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import weftline

CHECKOUT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("WEFTLINE_BIN", CHECKOUT / "target/debug/weftline")).resolve()
EXAMPLES = CHECKOUT / "examples/python"
RANKS = 3

Record = Callable[..., weftline.Trace]


def run(*command: object, **variables: str) -> str:
    """What a command prints. It must succeed."""
    done = subprocess.run(
        list(map(str, command)),
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def dump(path: str, kind: str, *options: object) -> list[dict[str, Any]]:
    lines = map(json.loads, run(BINARY, "dump", path, *options).splitlines())
    return [line for line in lines if line["type"] == kind]


def own(table: pa.Table) -> pa.Table:
    """Without the rows for the C library's waits and I/O, of which any interpreter has many."""
    return table.filter(pc.field("category") != "system")


def skip(reason: str) -> NoReturn:
    """The one way for a Python test to skip. It fails the test if `scripts/skip` forbids that."""
    run(CHECKOUT / "scripts/skip", os.environ.get("PYTEST_CURRENT_TEST", "a test"), reason)
    pytest.skip(reason)


def shared(name: str) -> Path:
    """A sample from beside the checkout."""
    path = CHECKOUT.parent / "shared/traces" / name
    if not path.exists():
        skip(f"{path} is missing")
    return path


@pytest.fixture
def record(tmp_path: Path) -> Record:
    """Records a program, whose first line is `import weftline`. It must run unrecorded too."""

    def record(source: str, *options: str) -> weftline.Trace:
        program, trace = tmp_path / "program.py", tmp_path / "program.weft"
        program.write_text("import weftline" + textwrap.dedent(source))
        python = [sys.executable, "-W", "error", program]
        assert run(BINARY, "run", "-o", trace, *options, "--", *python) == run(*python)
        return weftline.open(trace)

    return record


@pytest.fixture(scope="session")
def ring(tmp_path_factory: pytest.TempPathFactory) -> weftline.Trace:
    """The example, under Open MPI."""
    path = tmp_path_factory.mktemp("ring") / "ring.weft"
    launch = ["mpiexec.openmpi", "--oversubscribe", "-n", RANKS, sys.executable]
    as_root = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    command = [BINARY, "run", "-o", path, "--", *launch, EXAMPLES / "ring.py"]
    run(*command, MPI4PY_MPIABI="openmpi", **as_root)
    return weftline.open(path)

"""Other tools' files, and bad input."""

import gzip
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import Record, shared

import weftline

EVENTS = [
    {"ph": "X", "name": "=work", "pid": 1, "tid": 1, "ts": at * 10, "dur": 2} for at in range(9)
]


def test_score_p_s_ping_pong() -> None:
    trace = weftline.open(shared("otf2/scorep-pingpong"))
    sent = trace.messages().to_pandas().groupby("from_process")["bytes"].agg(["size", "sum"])
    assert sent.values.tolist() == [[8, 4_177_920]] * 2
    assert trace.source["format"] == "OTF2"


def test_tau_s_profile() -> None:
    trace = weftline.open(shared("tau/cpi-mpi"))
    rows = trace.profile(processes="0-1").to_pylist()
    times = [row["exclusive_ns"] for row in rows if row["name"].startswith("MPI_Finalize")]
    assert (times, trace.is_profile) == ([4_458_000, 4_894_000], True)


def test_gzipped_json_under_any_name(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    path = tmp_path / os.fsdecode(b"odd \xff.weft")
    path.write_bytes(gzip.compress(json.dumps(EVENTS).encode()))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    spans = weftline.open(os.fsencode(path)).spans(start="25us")
    assert spans["start_ns"].to_pylist() == [at * 10_000 for at in range(3, 9)]
    assert list(tmp_path.iterdir()) == [path]


def test_only_a_conversion_needs_a_temporary_folder(
    ring: weftline.Trace, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    (tmp_path / "events").write_text(json.dumps(EVENTS))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "absent"))
    assert weftline.open(ring.path).complete
    with pytest.raises(OSError, match="in .*absent.*set TMPDIR"):
        weftline.open(tmp_path / "events")


def test_a_file_that_is_cut_short_opens_with_a_warning(tmp_path: Path) -> None:
    (tmp_path / "cut").write_text(json.dumps(EVENTS)[:-9])
    with pytest.warns(weftline.TraceWarning, match="cut is cut short at"):
        trace = weftline.open(tmp_path / "cut")
    assert (trace.complete, len(trace.spans()), "incomplete" in repr(trace)) == (False, 8, True)


def test_a_list_of_files_is_a_trace_with_a_rank_for_each(tmp_path: Path) -> None:
    paths = [tmp_path / f"rank{rank}.json" for rank in (3, 1)]
    for length, path in enumerate(paths, 1):
        path.write_text(json.dumps([{"ph": "X", "name": "step", "ts": 0, "dur": length}]))
    spans = weftline.open(paths).spans().to_pylist()
    assert [(row["process"], row["end_ns"]) for row in spans] == [(1, 2000), (3, 1000)]
    with pytest.raises(ValueError, match="empty"):
        weftline.open([])


def test_what_is_no_trace_is_refused(tmp_path: Path) -> None:
    with pytest.raises(FileNotFoundError, match="absent"):
        weftline.open(tmp_path / "absent")
    (tmp_path / "notes").write_text("Dear diary\n")
    for path in (tmp_path / "notes", tmp_path):
        with pytest.raises(weftline.TraceError, match=f"{path.name}.*OTF2, Chrome"):
            weftline.open(path)


def test_damage_is_an_error_wherever_it_lies(ring: weftline.Trace, tmp_path: Path) -> None:
    whole, expected, errors = Path(ring.path).read_bytes(), ring.spans(), 0
    for at in [*range(0, len(whole), len(whole) // 40), len(whole) - 1]:
        path = tmp_path / str(at)
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        try:
            assert weftline.open(path).spans() == expected
        except weftline.TraceError:
            errors += 1
        except weftline.TraceWarning as warning:
            # With no footer to be found, it cannot be told from a file that is cut short.
            assert "cut short" in str(warning)
    assert errors > 10


def test_a_profile_has_no_times_to_choose(record: Record) -> None:
    with pytest.raises(ValueError, match="is a profile"):
        record("\nweftline.instant('x')", "--profile").profile(start=0)


def test_other_threads_run_and_ctrl_c_stops_a_conversion(tmp_path: Path) -> None:
    """The trace comes through a pipe that never ends, from a thread that needs the GIL."""
    program = f"""if True:
        import os, threading, weftline
        reading, writing = os.pipe()
        def feed():
            os.write(writing, b"[")
            for _ in range(5000):
                os.write(writing, b'{json.dumps(EVENTS[0])},')
            print("fed", flush=True)
        threading.Thread(target=feed).start()
        weftline.open(f"/dev/fd/{{reading}}", progress=True)
    """
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    variables = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(
        ["timeout", "60", sys.executable, "-c", program], env=variables, **pipes
    ) as child:
        assert child.stdout.readline() == b"fed\n"
        assert child.stderr.read(18) == b"\rweftline: reading"
        child.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in child.stderr.read()
    assert list(tmp_path.iterdir()) == []


def test_a_conversion_is_private_while_it_lasts(tmp_path: Path) -> None:
    folder, pipe = tmp_path / "temporary", tmp_path / "pipe"
    folder.mkdir()
    os.mkfifo(pipe)
    program = [sys.executable, "-c", f"import weftline; weftline.open({str(pipe)!r})"]
    reader = subprocess.Popen(program, env=os.environ | {"TMPDIR": str(folder)})
    with pipe.open("w") as out:
        out.write('[{"ph":"X","name":"a","pid":1,"ts":0,"dur":1}' + " " * 2**21)
        assert {path.stat().st_mode & 0o077 for path in folder.rglob("*")} == {0}
        out.write("]")
    assert reader.wait() == 0

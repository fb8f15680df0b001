"""Tables of the example, whose figures follow from its source, and of a longer recording."""

import json
import multiprocessing
import sys
from collections import Counter
from datetime import timedelta
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from conftest import BINARY, CHECKOUT, EXAMPLES, RANKS, Record, dump, own, run

import weftline
from weftline._trace import TableName

STEPS = 10


def test_python_s_spans_share_their_timelines_with_mpi(ring: weftline.Trace) -> None:
    assert (ring.complete, ring.processes, ring.source) == (True, list(range(RANKS)), None)
    spans = ring.spans().to_pandas()
    for name, lane in {"step": 0, "compute": 1, "MPI_Sendrecv": 1, "MPI_Barrier": 1}.items():
        counts = spans[spans.name == name].groupby(["process", "thread", "lane"]).size()
        assert counts.to_dict() == {(rank, rank, lane): STEPS for rank in range(RANKS)}


def test_messages_collectives_and_counters_in_polars(ring: weftline.Trace) -> None:
    pairs = pl.DataFrame(ring.messages()).group_by("from_process", "to_process")
    sent = pairs.agg(pl.col("bytes").sum(), pl.col("matched").all()).sort("from_process")
    assert sent.rows() == [(rank, (rank + 1) % RANKS, STEPS * 4096, True) for rank in range(RANKS)]
    barriers = pl.DataFrame(ring.collectives()).filter(name="MPI_Barrier").group_by("id").len()
    assert barriers["len"].to_list() == [RANKS] * STEPS
    first = sum(number**0.5 for number in range(50_000))
    values = pl.DataFrame(ring.counters(processes=0))["value"].to_list()
    assert values == [first / 2**step for step in range(STEPS)]


@pytest.mark.parametrize("name", get_args(TableName))
def test_every_table_is_valid_documented_and_converts(ring: weftline.Trace, name: str) -> None:
    table = getattr(ring, name)()
    table.validate(full=True)
    assert pl.DataFrame(table).to_dicts() == table.to_pylist()
    assert table.to_pandas().shape == table.shape
    manual = (CHECKOUT / "docs/reference/tables.md").read_text()
    assert [column for column in table.column_names if f"`{column}`" not in manual] == []


def test_a_part_is_what_the_command_line_chooses(ring: weftline.Trace) -> None:
    steps = ring.spans(processes=1).to_pandas().query("name == 'step'")
    start, end = steps.start_ns.iloc[3] + 1, steps.end_ns.iloc[6] - 1
    part = {"start": start, "end": end, "processes": [1]}
    spans = ring.spans(**part).to_pylist()
    numbers = [json.loads(span["arguments"])["number"] for span in spans if span["name"] == "step"]
    assert numbers == [3, 4, 5, 6]

    options = ["--start", start, "--end", end, "--processes", 1]
    keys = ["name", "process", "world", "thread", "start_ns", "end_ns", "lane", "finished"]
    dumped = [{key: line[key] for key in keys} for line in dump(ring.path, "span", *options)]
    assert ring.spans(**part, columns=keys).to_pylist() == dumped
    sent = [line["from"]["time_ns"] for line in dump(ring.path, "link", *options)]
    assert ring.messages(**part)["from_time_ns"].to_pylist() == sent
    assert ring.summary(**part) == json.loads(run(BINARY, "summary", "--json", ring.path, *options))


@pytest.mark.parametrize(
    "time", [1_500_000, 1.5e6, np.int64(1_500_000), "1.5ms", "1500 us", timedelta(milliseconds=1.5)]
)
def test_ways_to_give_a_time(ring: weftline.Trace, time: object) -> None:
    assert ring.summary(end=time)["duration_ns"] == 1_500_000


def test_ways_to_give_processes(ring: weftline.Trace) -> None:
    ways = [(2, [2]), (range(1, 2**32), [1, 2]), ("0, 2-9", [0, 2]), ({2, 0}, [0, 2]), ([], [])]
    for processes, expected in [*ways, (np.array([1, 0]), [0, 1]), (np.int8(1), [1])]:
        assert ring.threads(processes=processes)["process"].to_pylist() == expected
    assert ring.summary(end=pd.Timedelta(1234))["duration_ns"] == 1234


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"start": 1.5}, "no time"),
        ({"start": -1}, "no time"),
        ({"end": "1 day"}, "no time"),
        ({"end": float("nan")}, "no time"),
        ({"start": "2s", "end": "1s"}, "later than"),
        ({"processes": "3-1"}, "names no processes"),
        ({"processes": [-1]}, "names no processes"),
        ({"columns": ["nome"]}, "some of name, category"),
        ({"name": "spams"}, "the tables are spans, tasks"),
        ({"rows": 0}, "from 1"),
    ],
)
def test_mistakes_are_named(ring: weftline.Trace, choice: dict[str, object], message: str) -> None:
    with pytest.raises(ValueError, match=message):
        ring.batches(**{"name": "spans"} | choice)


def test_a_long_table_streams_and_outlives_its_trace(record: Record) -> None:
    with record("""
        for number in range(70_000):
            with weftline.span(f"part {number // 30_000}"):
                if number % 7 == 0:
                    weftline.attach(number=number)
    """) as trace:
        table, stream = trace.spans(), trace.batches("spans", rows=30_001)
        trace.batches("spans", rows=1).read_next_batch()
    with pytest.raises(ValueError, match="closed"):
        trace.spans()
    batches = list(stream)
    assert [len(batch) for batch in batches] == [30_001, 30_001, len(table) - 60_002]
    assert pa.Table.from_batches(batches).to_pylist() == table.to_pylist()
    table = own(table)
    expected = [None if number % 7 else f'{{"number":{number}}}' for number in range(70_000)]
    assert table["arguments"].to_pylist() == expected
    counts = {"part 0": 30_000, "part 1": 30_000, "part 2": 10_000}
    assert Counter(table.to_pandas().name) == counts
    grouped = table.group_by("name").aggregate([("lane", "count")]).to_pydict()
    assert dict(zip(grouped["name"], grouped["lane_count"], strict=True)) == counts


def count_processes(path: str) -> int:
    return weftline.open(path).summary()["processes"]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_reads_too(ring: weftline.Trace) -> None:
    assert count_processes(ring.path) == RANKS
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(count_processes, [ring.path]).get(60) == RANKS


def test_the_plot_takes_ten_lines(ring: weftline.Trace, tmp_path: Path) -> None:
    assert len((EXAMPLES / "plot.py").read_text().splitlines()) <= 10
    run(sys.executable, EXAMPLES / "plot.py", ring.path, tmp_path / "plot.svg")
    picture = (tmp_path / "plot.svg").read_text()
    assert all(f"<!-- {text} -->" in picture for text in ["compute", "seconds", "process"])

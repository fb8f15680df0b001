"""`weftline export` to Parquet and CSV, as other programs read them."""

import csv
import json
from pathlib import Path
from typing import get_args

import polars as pl
import pyarrow.parquet as pq
from conftest import BINARY, Record, own, run

import weftline
from weftline._trace import TableName


def test_every_table_reads_back(ring: weftline.Trace, tmp_path: Path) -> None:
    for kind in ("parquet", "csv"):
        run(
            BINARY,
            "export",
            ring.path,
            "--to",
            kind,
            "-o",
            f"{tmp_path}/{kind}/",
            "--processes",
            "1-2",
        )
    for name in get_args(TableName):
        table, parquet = ring.table(name, processes="1-2"), tmp_path / f"parquet/{name}.parquet"
        assert pq.read_table(parquet).to_pylist() == table.to_pylist()
        assert pl.read_parquet(parquet).to_dicts() == table.to_pylist()
        assert json.loads(pq.read_metadata(parquet).metadata[b"weftline"])["complete"]
        from_csv = pl.read_csv(tmp_path / f"csv/{name}.csv", schema=pl.read_parquet_schema(parquet))
        rows = [
            {key: None if cell == "" else cell for key, cell in row.items()}
            for row in table.to_pylist()
        ]
        assert from_csv.to_dicts() == rows


def test_names_stay_text(record: Record, tmp_path: Path) -> None:
    formulas, others = ["=1+1", "+a", "-b", "@c", "\td", "\re"], ['f,"g"\nh', "é=", "007"]
    trace = record(f"""
        for name in {formulas + others!r}:
            with weftline.span(name, text=name):
                pass
    """)
    for kind in ("parquet", "csv"):
        run(BINARY, "export", trace.path, "--to", kind, "-o", f"{tmp_path}/{kind}/")
    spans = own(pq.read_table(tmp_path / "parquet/spans.parquet"))
    assert spans["name"].to_pylist() == formulas + others
    with open(tmp_path / "csv/spans.csv", newline="", encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file, strict=True) if row["category"] != "system"]
    assert [row["name"] for row in rows] == [f"'{name}" for name in formulas] + others
    assert [json.loads(row["arguments"])["text"] for row in rows] == formulas + others

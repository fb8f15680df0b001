"""Turns a trace in protobuf's text format into bytes, by Perfetto's own schema."""

import sys
from pathlib import Path

from google.protobuf import text_format
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace

path = Path(sys.argv[1])
path.write_bytes(
    text_format.Parse(path.read_text(encoding="utf-8"), Trace()).SerializeToString()
)

"""Prints the seconds for all of a trace's spans, and for a thousandth of its time, and the rows."""

import sys
import time

import weftline

trace = weftline.open(sys.argv[1])
trace.threads()
began = time.perf_counter()
rows = sum(len(batch) for batch in trace.batches("spans"))
between = time.perf_counter()
trace.spans(start=trace.duration_ns // 2, end=trace.duration_ns * 501 // 1000)
print(between - began, time.perf_counter() - between, rows)

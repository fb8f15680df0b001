"""A progress bar on standard error, for work that takes more than a second."""

import sys
import time

_WIDTH = 30


class Bar:
    def __init__(self, wanted: bool | None):
        if wanted is None:
            wanted = "ipykernel" in sys.modules or getattr(sys.stderr, "isatty", bool)()
        self._due = time.monotonic() + 1 if wanted else float("inf")
        self._drawn = 0

    def show(self, stage: str, done: int, total: int) -> None:
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + 0.2
        line = f"weftline: {stage}"
        if total:
            share = min(done / total, 1)
            line += f" [{'#' * int(share * _WIDTH):{_WIDTH}}] {share:.0%}"
        print(f"\r{line:{self._drawn}}", end="", file=sys.stderr, flush=True)
        self._drawn = len(line)

    def clear(self) -> None:
        if self._drawn:
            print(f"\r{'':{self._drawn}}\r", end="", file=sys.stderr, flush=True)

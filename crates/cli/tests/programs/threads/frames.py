"""Computes and waits on the main thread, another thread and a child process.

Each place prints its stack as the interpreter itself gives it.
"""

import json
import multiprocessing
import os
import sys
import threading
import time


def tell(what):
    frames, frame = [], sys._getframe(1)
    while frame:
        code = frame.f_code
        name = getattr(code, "co_qualname", code.co_name)
        frames.append([name, code.co_filename, frame.f_lineno])
        frame = frame.f_back
    os.write(1, (json.dumps([what, threading.get_native_id(), frames]) + "\n").encode())
    return 0


def größe(seconds):
    end = time.thread_time() + seconds + tell("busy")
    while time.thread_time() < end:
        total = 0
        for number in range(20_000):
            total += number * number
    time.sleep(0.05 + tell("asleep"))


def steps():
    yield größe(0.4)


class Solver:
    def __init__(self):
        # C calls back into Python here, and the line table needs a long step to get past this.
        self.order = sorted(
            [1],
            key=lambda _: list(steps()),
        )


def 計算():
    Solver()


if __name__ == "__main__":
    child = multiprocessing.get_context("fork").Process(target=計算)
    child.start()
    child.join()
    thread = threading.Thread(target=計算)
    thread.start()
    計算()
    thread.join()

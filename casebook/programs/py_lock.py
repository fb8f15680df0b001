"""Two processes update an index under a lock. With an argument, they hold it only to store."""

import multiprocessing
import sys
from multiprocessing.synchronize import Lock


def parse() -> int:
    return sum(i for i in range(50_000))


def update_index() -> int:
    return sum(i * i for i in range(200_000))


def worker(lock: Lock, is_narrow: bool) -> None:
    for _ in range(30):
        parse()
        if is_narrow:
            update_index()
        with lock:
            if not is_narrow:
                update_index()


if __name__ == "__main__":
    arguments = (multiprocessing.Lock(), len(sys.argv) > 1)
    workers = [multiprocessing.Process(target=worker, args=arguments) for _ in range(2)]
    for process in workers:
        process.start()
    for process in workers:
        process.join()

"""Pure Python on two threads. With `processes`, each worker has its own interpreter."""

import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor


def checksum(seed):
    value = seed
    for i in range(600_000):
        value = (value * 31 + i) % 1_000_003
    return value


if __name__ == "__main__":
    executor = ProcessPoolExecutor if "processes" in sys.argv else ThreadPoolExecutor
    with executor(2) as pool:
        print(sum(pool.map(checksum, range(24))))

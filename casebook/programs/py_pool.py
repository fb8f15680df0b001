"""A pool of processes, whose longest job is last. With `sorted`, it comes first."""

import multiprocessing
import sys


def simulate(steps):
    x = 0.4
    for _ in range(steps):
        x = 3.9 * x * (1.0 - x)
    return x


if __name__ == "__main__":
    jobs = [600_000] * 30 + [16_000_000]
    if "sorted" in sys.argv:
        jobs.sort(reverse=True)
    with multiprocessing.Pool(2) as pool:
        print(sum(pool.map(simulate, jobs, chunksize=1)))

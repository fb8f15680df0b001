"""Counts primes. Dealt out in turn, rank 0's numbers are all even, and cost next to nothing."""

import sys

from mpi4py import MPI


def count_primes(numbers):
    count = 0
    for n in numbers:
        divisor = 2
        while divisor * divisor <= n and n % divisor:
            divisor += 1
        count += divisor * divisor > n
    return count


def main():
    world = MPI.COMM_WORLD
    for start in range(1_000_000, 1_100_000, 10_000):
        numbers = range(start, start + 10_000)
        if "blocks" in sys.argv:
            share = len(numbers) // world.size
            mine = numbers[world.rank * share : (world.rank + 1) * share]
        else:
            mine = numbers[world.rank :: world.size]
        print(world.allreduce(count_primes(mine)))


main()

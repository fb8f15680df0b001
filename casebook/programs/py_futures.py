"""Awaits each future as soon as it is submitted. With an argument, submits them all first."""

import sys
from concurrent.futures import ProcessPoolExecutor


def price_option(seed: int) -> int:
    total = 0
    for _ in range(300_000):
        seed = (seed * 1103515245 + 12345) % 2147483648
        total += seed & 255
    return total


def main() -> None:
    with ProcessPoolExecutor(2) as pool:
        if len(sys.argv) > 1:
            prices = list(pool.map(price_option, range(30)))
        else:
            prices = [pool.submit(price_option, seed).result() for seed in range(30)]
    print(sum(prices))


if __name__ == "__main__":
    main()

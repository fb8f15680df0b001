"""Prints the same ten megabytes of made-up words each time."""

import random

random.seed(1)
words = [
    "".join(random.choices("etaoinshrdlu", k=random.randint(2, 9))) for _ in range(5000)
]
for _ in range(400_000):
    print(" ".join(random.choices(words, k=4)))

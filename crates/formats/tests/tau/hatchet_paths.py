"""Prints each call path of a TAU profile as Hatchet reads it, with its calls and microseconds."""

import sys

import hatchet


def main() -> None:
    frame = hatchet.GraphFrame.from_tau(sys.argv[1]).dataframe
    sums = frame[["Calls", "Subrs", "time", "time (inc)"]].groupby(level="node").sum()
    for node, row in sums.iterrows():
        path = "/".join(step.frame["name"] for step in node.path())
        print(path, *(f"{value:g}" for value in row))


main()

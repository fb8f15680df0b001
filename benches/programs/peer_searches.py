"""Lets Optuna's default sampler or SciPy's Nelder-Mead search the unit cube, over a pipe.

A line "PEER SEED START..." begins a search. Each point is printed after the seconds that choosing
it took, and is answered with its cost, or with an empty line to end the search.
"""

import contextlib
import sys
import time

import numpy as np
import optuna
from scipy.optimize import minimize


class EndedError(Exception):
    """The search is over."""


class Objective:
    """Asks the other end of the pipe."""

    def __init__(self) -> None:
        self.since = time.perf_counter()

    def __call__(self, point: list[float]) -> float:
        print(time.perf_counter() - self.since, *point, flush=True)
        answer = sys.stdin.readline().strip()
        if not answer:
            raise EndedError
        self.since = time.perf_counter()
        return float(answer)


def tree_of_parzen(seed: int, start: list[float]) -> None:
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    names = [str(axis) for axis in range(len(start))]
    study.enqueue_trial(dict(zip(names, start, strict=True)))
    objective = Objective()
    while True:
        trial = study.ask()
        study.tell(
            trial, objective([trial.suggest_float(name, 0, 1) for name in names])
        )


def nelder_mead(start: list[float]) -> None:
    """SciPy's own first simplex drowns in the noise, so it gets a wide one, again and again."""
    point, objective = np.array(start), Objective()
    while True:
        simplex = np.vstack([point, point + np.diag(np.where(point < 0.5, 0.3, -0.3))])
        options = {"initial_simplex": simplex, "xatol": 0.005, "fatol": np.inf}
        bounds = [(0, 1)] * len(start)
        point = minimize(
            objective, point, method="Nelder-Mead", bounds=bounds, options=options
        ).x


optuna.logging.set_verbosity(optuna.logging.ERROR)
for line in sys.stdin:
    peer, seed, *numbers = line.split()
    first = [float(number) for number in numbers]
    with contextlib.suppress(EndedError):
        if peer == "optuna":
            tree_of_parzen(int(seed), first)
        else:
            nelder_mead(first)

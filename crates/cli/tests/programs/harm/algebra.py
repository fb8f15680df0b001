"""numpy's threads and floating-point results, in a pool of forked processes too."""

import multiprocessing

import numpy as np


def spectrum(seed):
    matrix = np.random.default_rng(seed).random((300, 300))
    return np.linalg.eigvalsh(matrix @ matrix.T)


if __name__ == "__main__":
    first = spectrum(0)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        np.save("spectra.npy", [first, *pool.map(spectrum, range(1, 5))])
    print(np.load("spectra.npy").shape, first.sum().hex())

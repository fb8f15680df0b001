"""Uses two wheels that each bring a copy of GCC's OpenMP runtime."""

import numpy as np
from pykdtree.kdtree import KDTree
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_info

points = np.random.default_rng(1).random((4000, 3))
for _ in range(2):
    print(KDTree(points).query(points, k=2)[1].sum())
    print(KMeans(3, n_init=1, random_state=1, max_iter=5).fit(points).labels_.sum())
print(sum(pool["prefix"] == "libgomp" for pool in threadpool_info()), "copies")

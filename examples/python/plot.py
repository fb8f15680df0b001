"""Where each process spends its time: python plot.py TRACE PICTURE.png"""

import sys

import weftline

profile = weftline.open(sys.argv[1]).profile().to_pandas()
seconds = (
    profile.pivot_table("exclusive_ns", "process", "name", "sum", observed=True) / 1e9
)
axes = seconds[seconds.sum().nlargest(6).index].plot.barh(
    stacked=True, xlabel="seconds"
)
axes.legend(loc=(1.02, 0)).figure.savefig(sys.argv[2], bbox_inches="tight")

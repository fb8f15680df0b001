"""Where each process spends its time: python plot.py TRACE PICTURE.png"""

import sys

import weftline

rows = weftline.open(sys.argv[1]).profile().to_pandas()
time = rows.groupby(["process", "name"]).exclusive_ns.sum().unstack() / 1e9
axes = time[time.sum().nlargest(6).index].plot.barh(stacked=True, xlabel="seconds")
axes.legend(loc=(1.02, 0)).figure.savefig(sys.argv[2], bbox_inches="tight")

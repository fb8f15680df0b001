"""`count.py ANCHOR` prints how many events of each class PyPI's `otf2` reads, as JSON."""

import json
import sys
from collections import Counter

import otf2

with otf2.reader.open(sys.argv[1]) as trace:
    print(json.dumps(Counter(type(event).__name__ for _, event in trace.events)))

#!/bin/bash
# Compresses its arguments two at a time, and waits for both before it starts the next two.
set -euo pipefail
while (($# >= 2)); do
    bzip2 -c "$1" >/dev/null &
    bzip2 -c "$2" >/dev/null &
    wait
    shift 2
done

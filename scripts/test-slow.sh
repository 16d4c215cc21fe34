#!/usr/bin/env bash
# The slow suite: outside readers and solvers, a browser, restarts and soaks. It needs the reference data.
# Arguments choose parts: learn, study, live. The readers of study need Python 3.12 or later; set PYTHON
# if python3 is older.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/setup.sh test slow
(($#)) || set -- learn study live
for part in "$@"; do
    FACSTREAM_PYTHON=$(scripts/python.sh "tests/outside/requirements-$part.txt")
    export FACSTREAM_PYTHON
    cargo test --release --locked --no-fail-fast --test "outside_$part" -- --ignored
done

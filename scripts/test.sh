#!/usr/bin/env bash
# Installs what is missing and runs the tests. Arguments go to the test runner.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/setup.sh test
cargo test --release --locked --no-fail-fast -- "$@"

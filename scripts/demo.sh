#!/usr/bin/env bash
# Installs what is missing, builds facstream and analyses the sample clip into out/.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/setup.sh
cargo run --release --locked -- analyze tests/media/sample.mp4 -o out --force
cat out/sample/events.csv

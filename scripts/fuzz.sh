#!/usr/bin/env bash
# Feeds each parser new mutated inputs, for minutes in all. Arguments choose among the tests in tests/fuzz/.
# A failure names the folder that holds its input, and the seed that is printed first repeats it.
set -euo pipefail
cd "$(dirname "$0")/.."

export FACSTREAM_FUZZ_SEED=${FACSTREAM_FUZZ_SEED:-$RANDOM} FACSTREAM_FUZZ_CASES=${FACSTREAM_FUZZ_CASES:-150}
echo "FACSTREAM_FUZZ_SEED=$FACSTREAM_FUZZ_SEED"
# Only our own packages are built again. The limits turn a runaway allocation or loop into a failure.
cargo test --release --locked --test fuzz \
    --config=profile.release.package.facstream{,-core,-store,-train}.overflow-checks=true \
    --config "target.'cfg(unix)'.runner = ['prlimit', '--data=2000000000', '--cpu=7200']" \
    -- --nocapture --test-threads=1 "$@"

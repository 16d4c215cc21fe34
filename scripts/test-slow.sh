#!/usr/bin/env bash
# The slow suite. Arguments choose its parts; the default is all.
#
#     learn    outside solvers
#     study    outside readers, a browser and many trimmed videos; needs Python 3.12 or later, which PYTHON can name
#     live     outside readers, restarts and soaks
#     install  the manual's pandas, R and cluster code, and installing in bare Debian roots; needs root
#     fuzz     mutated inputs for each of our parsers
#
# The first three need the reference data.
set -euo pipefail
cd "$(dirname "$0")/.."

# Runs the ignored tests of a target, with a part's Python packages and these system packages.
run_ignored() {
    local part=$1 target=$2
    shift 2
    scripts/setup.sh test "$@"
    FACSTREAM_PYTHON=$(scripts/python.sh "tests/outside/requirements-$part.txt")
    export FACSTREAM_PYTHON
    cargo test --release --locked --no-fail-fast --test "$target" -- --ignored
}

(($#)) || set -- learn study live install fuzz
for part in "$@"; do
    case $part in
    learn) run_ignored learn outside_learn ;;
    study)
        run_ignored study outside_study chromium libmpv2 libxml2-utils praat snakemake
        FACSTREAM_CASES=60 cargo test --release --locked --test study trims_and_delays
        ;;
    live) run_ignored live outside_live chromium iproute2 liblo-tools util-linux ;;
    fuzz) scripts/fuzz.sh ;;
    install)
        run_ignored install manual r-base-core snakemake
        tests/install/run.sh
        ;;
    *)
        echo "There is no part called $part; the top of $0 lists them" >&2
        exit 2
        ;;
    esac
done

#!/usr/bin/env bash
# Times each stage, live use and batches, then whole runs beside bare decoding and MediaPipe.
# It needs the reference data.
# Arguments choose sections of the last part: whole, faces, cores, start, stills, memory, embedded.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/setup.sh test libgl1 libportaudio2
FACSTREAM_PYTHON=$(scripts/python.sh models/requirements.txt)
export FACSTREAM_PYTHON
(($#)) || cargo bench --locked --bench stages --bench live --bench study
cargo bench --locked --bench peers -- "$@"

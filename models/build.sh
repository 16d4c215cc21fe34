#!/usr/bin/env bash
# Rebuilds the shipped models from the reference data.
#
#     models/build.sh [STEP...]
#
# The steps are tracker, actions and sample; by default the first two run. Each replaces its file in
# the checkout. The teacher's labels are kept in target/recipe. From nothing, the two take about
# 25 minutes on two cores.
set -euo pipefail
cd "$(dirname "$0")/.."
data=${FACSTREAM_DATA:-../shared/data}
work=target/recipe

recipe() {
    cargo run --release --locked --package facstream-recipe -- "$data" "$work" "$@"
}

scripts/setup.sh test libdlib-data libgl1 libportaudio2 lomiri-wallpapers-16.04
if [[ ! -e $work/blendshapes.npy ]]; then
    mkdir -p "$work"/{fairface,london,wallpapers}
    for archive in "$data"/fairface/*.tar.gz; do
        tar -xzf "$archive" -C "$work/fairface"
    done
    tar -xzf "$data/london/photos.tar.gz" -C "$work/london"
    # The package's CC BY and CC0 photos; its others are share-alike.
    cp /usr/share/backgrounds/{aitzgorri,friends,life,picosdeeuropa,Picture_0B,Picture_1A,seeding,sunset,umang,Wine}_by_*.jpg "$work/wallpapers"
    "$(scripts/python.sh models/requirements.txt)" models/teacher.py "$data" "$work/fairface" "$work/teacher.npz"
fi

(($#)) || set -- tracker actions
for step in "$@"; do
    rm -rf "$work/steps"
    case $step in
    tracker)
        recipe tracker models/tracker.bin
        recipe landmarks
        ;;
    actions) recipe actions models ;;
    sample)
        recipe sample "$work/sample"
        ffmpeg -v error -y -framerate 30 -i "$work/sample/%03d.png" -c:v libx264 -crf 22 -preset slow \
            -pix_fmt yuv420p -fflags +bitexact -movflags +faststart tests/media/sample.mp4
        ;;
    *)
        echo "unknown step: $step" >&2
        exit 2
        ;;
    esac
done

# shellcheck shell=bash source-path=SCRIPTDIR
# What the scripts that run inside a root share.
set -euxo pipefail
# They change the system, so they stop here anywhere else.
[[ -d /checks ]]

# Runs the one command of a page that starts with this text, with any further arguments.
# These roots have no need of sudo.
as_shown() {
    local page=$1 start=$2 command
    command=$(awk -v start="$start" 'index($0, start) == 1' "/checks/$page")
    [[ -n $command && $command != *$'\n'* ]]
    shift 2
    eval "${command#sudo }" "${*@Q}"
}

# Analyses the sample in an empty folder, and expects its one smile.
finds_the_smile() (
    cd "$(mktemp -d)"
    cp /checks/sample.mp4 talk.mp4
    "$1" analyze talk.mp4 -o out --export overlay
    [[ $(grep -c ',au,AU12,' out/talk/events.csv) == 1 ]]
    [[ -s out/talk/overlay.mp4 ]]
    "$1" doctor
)

#!/usr/bin/env bash
# Prints the licence files of every crate that is compiled into the program.
set -euo pipefail
cd "$(dirname "$0")/.."

used=$(cargo tree --locked --package facstream --edges normal,no-proc-macro --prefix none | cut -d ' ' -f 1,2)
cargo metadata --locked --format-version 1 --filter-platform "$(rustc --print host-tuple)" |
    jq --raw-output --arg used "$used" '.packages[]
        | "\(.name) v\(.version)" as $crate
        | select(.source and ($used | split("\n") | index($crate)))
        | ["\($crate): \(.license)", .manifest_path] | @tsv' |
    while IFS=$'\t' read -r title manifest; do
        printf '\n======== %s\n\n' "$title"
        find "$(dirname "$manifest")" -maxdepth 2 -type f -regextype posix-extended \
            -iregex '.*/(licen[cs]e|copying|notice)[^/]*' -print0 | sort -z | xargs -0r cat
    done

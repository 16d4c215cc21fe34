#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that are missing.
#
#     scripts/setup.sh [test] [PACKAGE...]
#
# What building and running need is always included.
set -euo pipefail

packages=(
    g++ pkg-config libdlib-dev libopenblas-dev liblapack-dev libssl-dev
    libgstreamer1.0-dev libgstreamer-plugins-base1.0-dev gstreamer1.0-libav
    gstreamer1.0-plugins-base gstreamer1.0-plugins-good gstreamer1.0-plugins-bad gstreamer1.0-plugins-ugly
)
for wanted in "$@"; do
    case $wanted in
    test) packages+=(ffmpeg gstreamer1.0-tools libgstrtspserver-1.0-dev procps) ;;
    *) packages+=("$wanted") ;;
    esac
done

if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu; make sure that these, or their equivalents, are installed: ${packages[*]}" >&2
    exit 0
fi
missing=()
for package in "${packages[@]}"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
done
((${#missing[@]})) || exit 0

echo "Installing ${missing[*]}" >&2
as_root=(env DEBIAN_FRONTEND=noninteractive)
((EUID == 0)) || as_root=(sudo "${as_root[@]}")
"${as_root[@]}" apt-get update -q >&2
"${as_root[@]}" apt-get install -q -y --no-install-recommends "${missing[@]}" >&2

#!/usr/bin/env bash
# Prints the path of a Python that has the packages of a requirements file, making it if need be.
#
#     scripts/python.sh REQUIREMENTS.txt
#
# PYTHON names the interpreter to start from.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

environment=$root/target/python/$(sha256sum <"$1" | cut -c 1-16)
if [[ ! -e $environment/ready ]]; then
    "$root/scripts/setup.sh" python3-venv
    "${PYTHON:-python3}" -m venv --clear "$environment"
    "$environment/bin/pip" install --quiet --disable-pip-version-check --requirement "$1" >&2
    touch "$environment/ready"
fi
echo "$environment/bin/python"

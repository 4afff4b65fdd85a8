#!/usr/bin/env bash
# Builds the self-contained Python wheel, in build/wheel/dist. Arguments go to `pip wheel`.
set -euo pipefail
cd "$(dirname "$0")/.."

folder=${SHOAL_WHEEL_FOLDER:-build/wheel}
python3 -m venv "$folder/tools"
PATH=$(realpath "$folder/tools/bin"):$PATH
# The tools keep their paths from one build to the next, so that only what has changed is compiled again.
pip install --quiet --requirement python/build-requirements.txt
rm -rf "$folder/linked" "$folder/dist"
pip wheel . --no-deps --no-build-isolation --wheel-dir "$folder/linked" --config-settings build-dir="$folder/objects" "$@"
# This copies in the libraries that the extension links. OpenCL's loader must be the machine's own where there is one.
auditwheel repair --exclude libOpenCL.so.1 --wheel-dir "$folder/dist" "$folder"/linked/*.whl

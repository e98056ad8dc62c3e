#!/usr/bin/env bash
# wheel.sh FOLDER: builds the Python package's wheel there, and leaves nothing in the checkout.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -r "$(dirname "$0")/../python/." "$scratch"
/usr/bin/python3 -m pip wheel --quiet --no-cache-dir --no-deps --no-index --no-build-isolation \
  --wheel-dir "${1:?usage: $0 FOLDER}" "$scratch"

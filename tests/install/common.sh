# shellcheck shell=bash
# What the checks of this folder share. It leaves the shell in a scratch directory.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
scratch=$(mktemp -d)
cd "$scratch"
children=()
unset "${!SLUICE_@}" # They are meant for another server.

clean_up() {
  local index
  for ((index = ${#children[@]} - 1; index >= 0; --index)); do
    kill "${children[index]}" 2>/dev/null || continue
    wait "${children[index]}" 2>/dev/null || true
  done
  cd "$root" && rm -rf "$scratch"
}
trap clean_up EXIT

step() { echo "check: $*" >&2; }
die() { echo "check: failed: $*" >&2 && exit 1; }

# start NAME COMMAND...: in the background until the check ends, with its output in NAME.log.
start() {
  "${@:2}" >"$1.log" 2>&1 &
  children+=($!)
}

# await NAME COMMAND...: until the command succeeds, while what was started last is alive.
await() {
  for _ in {1..600}; do
    "${@:2}" >/dev/null 2>&1 && return
    kill -0 "${children[-1]}" 2>/dev/null || break
    sleep 0.5
  done
  tail -n 20 "$1.log" >&2
  die "$1 did not become ready"
}

# shows TEXT COMMAND...: the command succeeds and prints the text.
shows() {
  local output
  output=$("${@:2}") || die "${*:2}"
  [[ $output == *"$1"* ]] || die "${*:2} printed no \"$1\": $output"
}

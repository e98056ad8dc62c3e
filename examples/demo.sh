#!/usr/bin/env bash
# Plays a short story on a server of its own, in a directory that it removes afterwards.
# Usage: examples/demo.sh PATH/TO/sluice
set -euo pipefail

program=$(realpath "${1:?usage: $0 PATH/TO/sluice}")
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
unset "${!SLUICE_@}" # They are meant for another server.
export SLUICE_SERVER=unix:$scratch/socket
server='' watch=''

clean_up() {
  for pid in $watch $server; do
    if kill "$pid" 2>/dev/null; then wait "$pid" 2>/dev/null || true; fi
  done
  rm -rf "$scratch"
}
trap clean_up EXIT

sluice() { "$program" "$@"; }

say() {
  if [[ -t 1 ]]; then
    sleep 1 # Time to read what came before.
    printf '\n\033[1m# %s\033[0m\n' "$*"
  else
    printf '\n# %s\n' "$*"
  fi
}

show() {
  echo "\$ $*"
  "$@"
}

# await TEXT FILE PID: until the process has written the text to the file.
await() {
  for _ in {1..3000}; do
    grep -qs -- "$1" "$2" && return
    kill -0 "$3" 2>/dev/null || break
    sleep 0.02
  done
  echo "demo: gave up waiting for \"$1\" in:" >&2
  cat "$2" >&2
  exit 1
}

start_server() {
  echo "\$ sluice serve --data $scratch/data --socket $scratch/socket &"
  rm -f "$scratch/log"
  "$program" serve --data "$scratch/data" --socket "$scratch/socket" 2>"$scratch/log" &
  server=$!
  await ' ready ' "$scratch/log" "$server"
}

say "Start a server, and give it a queue with four GPUs."
start_server
show sluice apply -f examples/queues.yaml

say "A watch follows the units from here on."
echo "\$ sluice watch &"
"$program" watch >"$scratch/changes" 2>"$scratch/watch-log" &
watch=$!
await watching "$scratch/watch-log" "$watch"

say "Three units ask for two GPUs each, so one has to wait."
show sluice apply -f examples/units.yaml
show sluice get units

say "One finishes, and the same transaction admits the next."
show sluice finish evaluate
show sluice wait sweep --for admitted --timeout 30s

say "Urgent work preempts the background unit, and starts once that one has let go."
show sluice submit hotfix --queue gpus --request nvidia.com/gpu=2 --priority-class urgent
show sluice release sweep
show sluice get units

say "Kill the server, with no chance to tidy up, and start it again."
sluice get units -o jsonl >"$scratch/before"
echo "\$ kill -KILL $server"
# The shell reports the kill as soon as it notices.
{ kill -KILL "$server" && wait "$server"; } 2>/dev/null || true
start_server
show sluice get units
show sluice get clusterqueues
sluice get units -o jsonl | cmp - "$scratch/before"

say "Everything is still there, byte for byte. The queue carries on."
show sluice finish train
show sluice finish hotfix
show sluice finish sweep

say "The watch has reconnected by itself. It saw each change once, in order:"
await 'default/sweep .*finished' "$scratch/changes" "$watch"
cut -c 1-120 "$scratch/changes"

#!/usr/bin/env bash
# conformance.sh PROGRAM DIR: replays each of DIR/cases/*.jsonl against a new server.
set -euo pipefail
program=$1
recorded=$2
scratch=$(mktemp -d)
server=
unset "${!SLUICE_@}" # They are meant for another server.
trap '[[ -z $server ]] || kill "$server"; wait; rm -rf "$scratch"' EXIT

status=0
for cases in "$recorded"/cases/*.jsonl; do
  name=$(basename "$cases" .jsonl)
  socket=$scratch/$name.sock
  flags=()
  if [[ $name == fair* ]]; then flags+=(--fair-sharing); fi
  "$program" serve --data "$scratch/$name" --socket "$socket" --http 127.0.0.1:0 "${flags[@]}" \
    2>"$scratch/log" &
  server=$!

  url=
  for _ in {1..300}; do
    url=$("$program" --server "unix:$socket" kubeconfig 2>/dev/null | grep -o 'http://[^"]*') && break
    sleep 0.1
  done
  if [[ -z $url ]]; then
    cat "$scratch/log" >&2
    exit 1
  fi

  echo "conformance: $name"
  /usr/bin/python3 "$recorded/replay.py" --server "$url" --patience 5 "$cases" || status=1
  kill "$server"
  wait "$server" || { cat "$scratch/log" >&2 && status=1; }
  server=
done

# Manifests as other projects publish them, if they lie beside the decisions.
if [[ -d $recorded/../manifests ]]; then
  "$program" serve --data "$scratch/manifests" --socket "$scratch/socket" 2>"$scratch/log" &
  server=$!
  export SLUICE_SERVER=unix:$scratch/socket
  for _ in {1..300}; do
    "$program" status >/dev/null 2>&1 && break
    sleep 0.1
  done
  for manifest in "$recorded"/../manifests/*/*.yaml; do
    echo "conformance: ${manifest#"$recorded"/../}"
    "$program" apply --dry-run --queue any -f "$manifest" >/dev/null || status=1
  done
fi
exit $status

#!/usr/bin/env bash
# render.sh DIR: renders the chart as plain manifests, for the namespace sluice-system.
set -euo pipefail
chart=$(dirname "$0")/chart
out=${1:?usage: $0 DIR}

render() {
  helm template sluice "$chart" --namespace sluice-system --kube-version 1.34 "$@"
}
render --no-hooks --set createNamespace=true >"$out/sluice.yaml"
render --no-hooks --set createNamespace=true --set group=true >"$out/sluice-group.yaml"
render --show-only templates/uninstall.yaml >"$out/sluice-uninstall.yaml"

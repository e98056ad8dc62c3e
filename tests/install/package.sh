#!/usr/bin/env bash
# package.sh PACKAGES: uses the .deb and the tarball in that folder from outside the checkout.
# It installs nothing on this machine.
packages=$(realpath "${1:?usage: $0 PACKAGES}")
# shellcheck source=tests/install/common.sh
source "$(dirname "$0")/common.sh"

step "the two packages hold the same files, and apt could install the .deb"
deb=$(echo "$packages"/sluice_*.deb)
mkdir tarball
tar -xf "$packages"/sluice-*.tar.gz -C tarball --strip-components=1
dpkg-deb --extract "$deb" deb
diff -r tarball deb/usr
for needed in librocksdb libcurl ca-certificates procps; do
  shows "$needed" dpkg-deb --field "$deb" Depends
done
apt-get install --simulate --no-install-recommends "$deb" >/dev/null
prefix=$scratch/tarball
PATH=$prefix/bin:$PATH

step "only the client's headers are installed, and the notices"
internal=$(find "$prefix/include" -type f ! -path '*/engine/model/*' ! -path '*/net/client/*' \
  ! -path '*/net/protocol/api.h')
[[ -z $internal ]] || die "internal headers are installed: $internal"
for header in net/client/core.h net/client/socket.h engine/validation/rules.h; do
  [[ ! -e $prefix/include/sluice/$header ]] || die "$header is installed"
done
for library in absl chart.js expected fmt llhttp protozero react-dom Apache-2.0; do
  [[ -s $prefix/share/sluice/notices/$library ]] || die "no notice for $library"
done

step "kubectl's plugin is packaged"
shows --context "$prefix/bin/kubectl-sluice" get --help

step "the gate is packaged, and runs"
shows --kubeconfig "$prefix/bin/sluice-gate" --help
shows "kind: ClusterRole" "$prefix/bin/sluice-gate" --print-rbac --namespace sluice-system

step "the schemas compile"
schemas=$prefix/share/sluice/schemas
shows "struct Request" capnp compile -ocapnp -I "$schemas" "$schemas/net/protocol/protocol.capnp"

step "the manual and the completions load"
warnings=$(man --warnings -l "$prefix/share/man/man1/sluice.1.gz" 2>&1 >manual.txt)
[[ -z $warnings ]] || die "$warnings"
grep -q -- '--max-objects N' manual.txt || die "the manual lacks an option"
shows _sluice bash -c "source $prefix/share/bash-completion/completions/sluice && complete -p sluice"
shows --max-objects fish --no-config -c \
  "source $prefix/share/fish/vendor_completions.d/sluice.fish; complete -C 'sluice serve --max-o'"
shows --max-objects zsh -f "$root/tests/install/complete.zsh" \
  "$prefix/share/zsh/vendor-completions" 'sluice serve --max-o'

step "systemd accepts the unit"
sed "s|^ExecStart=|&$prefix/bin/|" "$prefix/lib/systemd/system/sluice.service" >sluice.service
# It exits 0 for a key that it does not know.
warnings=$(MANPATH=$prefix/share/man systemd-analyze verify ./sluice.service 2>&1) || die "$warnings"
[[ $warnings != *sluice.service* ]] || die "$warnings"
for line in StartLimitIntervalSec=0 {Wants,After}=network-online.target StateDirectoryMode=0700; do
  grep -qx "$line" sluice.service || die "the unit lacks $line"
done
sed "s|^ExecStart=|&$prefix/bin/|" "$prefix/lib/systemd/user/sluice-work.service" >sluice-work.service
warnings=$(MANPATH=$prefix/share/man systemd-analyze verify ./sluice-work.service 2>&1) || die "$warnings"
[[ $warnings != *sluice-work.service* ]] || die "$warnings"
mkdir -p users/etc
shows "user 'sluice'" sh -c \
  "systemd-sysusers --dry-run --root users $prefix/lib/sysusers.d/sluice.conf 2>&1"

step "the installed program admits units against quota, and remembers them"
export SLUICE_SERVER=unix:$scratch/socket
read -ra variables < <(sed -n 's/^Environment=//p' sluice.service)
serve() {
  start sluice env "${variables[@]}" sluice serve --data data --socket socket --unix-group "$(id -g)" \
    --apply "$prefix/share/doc/sluice/examples/queues.yaml"
  await sluice sluice status
}
serve
shows admitted sluice submit first --queue gpus --request nvidia.com/gpu=3
sluice submit second --queue gpus --request nvidia.com/gpu=3 >/dev/null
kill -KILL "${children[-1]}"
wait "${children[-1]}" 2>/dev/null || true
serve
shows second sluice get units --phase pending
if grep -q "unknown variable" sluice.log; then die "$(cat sluice.log)"; fi
sluice finish first >/dev/null
sluice wait second --for admitted --timeout 60s >/dev/null

# use_client BUILD CMAKE_ARG...: builds a copy of examples/client and runs it.
use_client() {
  cmake -S project -B "$1" -G Ninja --log-level=WARNING --no-warn-unused-cli "${@:2}" >/dev/null
  cmake --build "$1" --parallel "$(nproc)" >"$1.log" || die "$(cat "$1.log")"
  shows "is admitted" "$1/run_one"
  sluice delete run-one >/dev/null
}
cp -r "$root/examples/client" project

step "a project builds against the installed client"
use_client found -DCMAKE_PREFIX_PATH="$prefix"

step "a project builds the client with FetchContent, from the last commit, and nothing else"
hidden=()
for package in absl GTest RocksDB simdjson spdlog yaml-cpp; do
  hidden+=("-DCMAKE_DISABLE_FIND_PACKAGE_$package=ON")
done
use_client fetched -DSLUICE_GIT_URL="file://$root" "${hidden[@]}" \
  -DSLUICE_GIT_TAG="$(git -C "$root" rev-parse HEAD)"
if grep -iE 'jemalloc|liblz4|libuv|llhttp|protozero' fetched/CMakeCache.txt; then
  die "it looked for the server's libraries"
fi
built=$(find fetched -name '*.a' -printf '%f\n' | sort | xargs)
[[ $built == "$(echo libsluice_{address,client,codec,model,protocol,tls}.a)" ]] || die "it built $built"

step passed

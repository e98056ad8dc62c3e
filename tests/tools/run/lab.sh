#!/bin/bash
# lab.sh PROGRAM: plays docs/lab.md with real Unix users, in namespaces with their own /etc, /home,
# processes and loopback. Functions stand in for apt and systemd, and read the units that ship.
# shellcheck disable=SC2015,SC2016  # Any failure is to die, and a script is expanded by its user.
set -euo pipefail

isolated=(unshare --mount --net --pid --fork --kill-child --mount-proc)
if [[ $$ != 1 ]]; then
  [[ $EUID == 0 ]] && "${isolated[@]}" true || exit 77
  exec "${isolated[@]}" bash "$0" "$1"
fi

root=$(realpath "$(dirname "$0")/../../..")
mount -t tmpfs -o mode=755 none /run
mkdir /run/bin /run/lab
cp "$1" /run/bin/sluice
cp "$root"/deploy/sluice{,-work}.service "$root/docs/lab.md" /run/lab
cp -a /etc /run/etc
mount --bind /run/etc /etc
for folder in /home /var/lib /var/log; do mount -t tmpfs -o mode=755 none $folder; done
ip link set lo up
cd /run/lab
export PATH=/run/bin:/usr/sbin:/usr/bin:/sbin:/bin
unset "${!SLUICE_@}"

die() {
  echo "lab: $*" >&2
  exit 1
}

await() {
  for _ in {1..1800}; do
    "$@" >/dev/null 2>&1 && return
    sleep 0.05
  done
  die "never: $*"
}

# as USER SCRIPT: as after a login.
as() {
  setpriv --reuid "$1" --regid "$(id -g "$1")" --init-groups env -i "PATH=$PATH" "HOME=/home/$1" \
    bash -ec "$(declare -f await die systemctl); set -a; . /etc/environment; set +a; cd; $2"
}

# shows TEXT COMMAND...: it succeeds, and says so. fails TEXT COMMAND...: the opposite.
shows() {
  local said
  said=$("${@:2}" 2>&1) && [[ $said == *"$1"* ]] || die "no \"$1\" from ${*:2}: $said"
}
fails() {
  local said
  ! said=$("${@:2}" 2>&1) && [[ $said == *"$1"* ]] || die "no refusal \"$1\" from ${*:2}: $said"
}

apt() { useradd --system --user-group sluice; }
loginctl() { :; }
systemctl() {
  local unit=/run/lab/${*: -1}.service variables command
  read -ra variables < <(sed -n 's/^Environment=//p' "$unit")
  read -ra command < <(sed -n 's/^ExecStart=//p' "$unit")
  if [[ $1 == --user ]]; then
    env -i "PATH=$PATH" "HOME=$HOME" "${variables[@]}" setsid "${command[@]}" >worker.log 2>&1 &
    echo $! >worker.pid
    await grep -q "running the commands" worker.log
    return
  fi
  install -d -o sluice -g sluice /run/sluice /var/lib/sluice
  mapfile -t -O "${#variables[@]}" variables </etc/default/sluice
  variables+=("TSAN_OPTIONS=${TSAN_OPTIONS:-}")  # Without them, RocksDB's atomics look like races.
  setpriv --reuid sluice --regid sluice --init-groups env -i "PATH=$PATH" "${variables[@]}" \
    "${command[@]}" 2>>server.log &
  server=$!
  await sluice --server unix:/run/sluice/sluice.sock status
}

# The page's commands below that heading.
commands_of() {
  awk -v heading="## $1" '/^## / { on = $0 == heading } /^```/ { code = $0 == "```sh"; next } on && code' lab.md
}

groupadd vision
groupadd speech
for entry in first:vision second:vision both:vision,speech stranger:users; do
  useradd --create-home --user-group --groups "${entry#*:}" "${entry%:*}"
  chmod 755 "/home/${entry%:*}"
done
useradd --create-home --gid speech third  # A primary group does not list its members.
printf '#!/bin/sh\necho "$(id -un) on $CUDA_VISIBLE_DEVICES"\n' >/home/first/train
printf '#!/bin/sh\nuntil [ -e "go-$SLUICE_ARRAY_INDEX" ]; do sleep 0.1; done\n' >/home/first/sweep
chmod +x /home/first/{train,sweep}

echo "the page"
eval "$(commands_of "Set up the machine")"
shows "first on 0" as first "$(commands_of "Use it")"
eval "$(commands_of "Look after it")"
as second "systemctl --user enable --now sluice-work"
as third "systemctl --user enable --now sluice-work"
shows '"vision"' as second "curl -fsS --noproxy '*' http://127.0.0.1:7401/ui/overview"
fails "Permission denied" as stranger "sluice get units"

echo "a member of both teams, who has no worker, takes nothing from anybody"
for team in vision speech; do
  shows NoWorker as both "sluice submit idle -n $team -q $team -r nvidia.com/gpu=2 -- true"
done
[[ $(as both "sluice get -A --mine -o name" | wc -l) == 2 ]] || die "-A --mine misses a team"

echo "a teammate's turn comes before the rest of a sweep"
as first "sluice wait sweep-1 sweep-2 sweep-3 --for admitted"
as third 'sluice submit hold -q speech -r nvidia.com/gpu=1 -- sleep 600; sluice wait hold --for admitted'
shows pending as second "sluice submit mine -q vision -r nvidia.com/gpu=1 -- id -un"
as first "touch go-1"
shows second as second "sluice logs -f mine"
[[ $(as second "sluice get --mine -o name") == unit/mine ]] || die "--mine shows others' units"

echo "the other team takes its own GPUs back"
as first "sluice wait sweep-4 --for admitted"
shows "third on" as third 'sluice run -q speech -r nvidia.com/gpu=1 -- sh -c "echo \$(id -un) on \$CUDA_VISIBLE_DEVICES"'
shows preempted as first "sluice history sweep-4"
report=$(sluice usage --by owner -o csv)
for user in first second third; do [[ $report == *"\"$user\""* ]] || die "$report"; done

echo "one user cannot stop another"
as first 'TOKEN=hunter2 sluice submit secret -q vision -- sh -c "id -un >>runs; echo \$\$ >pid; exec sleep 600"'
await test -s /home/first/pid
pid=$(</home/first/pid)
for verb in "finish --force" "fail --force" "release --force" delete suspend evict claim; do
  fails "belongs to first" as second "sluice $verb secret"
  fails "third may not" as third "sluice $verb secret -n vision"
done
fails "may not" as second "sluice suspend queue vision --drain"
fails "may not" as second "sluice devices --take-out nvidia.com/gpu=0"
fails "above its limit" as second "sluice submit -q vision --priority 1 -- true"
fails "not permitted" as second "kill $pid"

echo "nor read their environment"
grep -q hunter2 "/proc/$pid/environ" || die "the command lacks its secret"
fails "Permission denied" as second "cat /proc/$pid/environ"
fails "Permission denied" as second "ls /home/first/.local/state/sluice"
fails "home directory of first" as second "sluice logs secret"
if { sluice get all -o json && sluice history secret -n vision -o json; } | grep hunter2; then
  die "the store has the secret"
fi

echo "nor run anything as them"
as second 'sluice get unit secret -o json | sed s/\"secret\"/\"copy\"/ | sluice create -f -'
await grep -q "copy is left alone" /home/second/worker.log
shows second as second "sluice describe copy | grep Owner"
fails "belongs to first" as second 'sluice get unit secret -o json | sluice apply -f -'
fails "nobody else may claim" sluice claim copy -n vision --timeout 0s
as second "sluice delete copy"
[[ $(</home/first/runs) == first ]] || die "the command ran again: $(</home/first/runs)"

echo "commands outlive a reboot"
worker=$(</home/first/worker.pid)
kill "$worker"
await test ! -e "/proc/$worker/exe"
kill "$server"
wait "$server"
systemctl enable --now sluice
as first "systemctl --user enable --now sluice-work"
await awk 'END { exit NR != 2 }' /home/first/runs
echo passed

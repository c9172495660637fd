#!/usr/bin/env bash
# Boots the guests of examples/cluster, emulated, on two libvirt hosts of its own, and drains one. All that it makes is in a
# temporary folder.
set -euo pipefail
# shellcheck source=scripts/tour.sh
source "$(dirname "${BASH_SOURCE[0]}")/tour.sh"

scripts/libvirt-packages.sh
image=$(scripts/guest-image.sh)
build
# A socket's path must be short, and the checkout's may not be.
work=$(mktemp -d)

clean_up() {
  if [[ -n ${daemon_PID:-} ]]; then
    local input=${daemon[1]}
    exec {input}>&-
    wait "$daemon_PID" || true
  fi
  rm -rf "$work"
}
trap clean_up EXIT

# in_guest NAME COMMAND: runs it on the guest's serial port, and shows what comes back.
in_guest() {
  printf '\n%s# %s\n' "$1" "$2"
  echo "$2" | glebe vm console "$1" 2>/dev/null
}

# What is typed before the shell runs is lost.
await_shell() {
  for _ in {1..100}; do
    [[ $(in_guest "$1" 'echo U""P') != *UP* ]] || return 0
  done
  echo "The guest does not answer on its serial port." >&2
  exit 1
}

heading "Start two real libvirt daemons whose guests have no route out, and install the provider"
coproc daemon { exec scripts/libvirt-sandbox.sh "$work" kvm1 kvm2; }
read -r -u "${daemon[0]}" first
read -r -u "${daemon[0]}" second
enter "$work" examples/cluster/main.tf
export GLEBE_CONFIG=$work/config.toml GLEBE_PROFILE=rack
tee "$GLEBE_CONFIG" <<PROFILE
[profiles.rack]
platform = "libvirt"
accelerator = "tcg"
cluster = "rack1"
hosts = { kvm1 = "$first", kvm2 = "$second" }
PROFILE
install_provider
printf 'image = "%s"\nmemory = "256MiB"\n' "$image" >terraform.tfvars

heading "From an image file to a network and three guests: examples/cluster/main.tf"
run tofu apply -auto-approve | only_outcome
run glebe vm list

heading "A guest's serial port; without KVM it takes a moment to boot"
for name in db1 db2 db3; do await_shell "$name"; done
in_guest db1 hello

heading "Empty a host while its guests run; their disks are local, so they go along"
for name in db1 db2 db3; do in_guest "$name" 'cat /proc/sys/kernel/random/boot_id'; done
run glebe host drain kvm1 --yes
run glebe host list
for name in db1 db2 db3; do in_guest "$name" 'cat /proc/sys/kernel/random/boot_id'; done
run tofu plan -detailed-exitcode

heading "Clean up: lift the guard in an apply of its own, then destroy"
run tofu apply -auto-approve -var protected=false | only_outcome
run tofu destroy -auto-approve -var protected=false | only_outcome
printf '\nDone. docs/libvirt.md and docs/cluster.md show how to use your own hosts.\n'

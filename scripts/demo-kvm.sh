#!/usr/bin/env bash
# Boots a real guest from examples/kvm, emulated, under a libvirt of its own. All that it makes is in a temporary folder.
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

await_shell() {
  local line
  for _ in {1..300}; do
    echo 'echo U""P' >&"$serial"
    while read -r -t 1 -u "$serial" line; do [[ $line != UP* ]] || return 0; done
  done
  echo "The guest does not answer on its serial port." >&2
  exit 1
}

# in_guest COMMAND: runs it on the guest's serial port, and shows what comes back.
in_guest() {
  local line
  printf '\nguest# %s\n' "$1"
  echo "echo BEG''IN; $1; echo E''ND" >&"$serial"
  while read -r -t 60 -u "$serial" line && [[ $line != BEGIN* ]]; do :; done
  while IFS= read -r -t 60 -u "$serial" line; do
    [[ $line != END* ]] || return 0
    echo "${line%$'\r'}"
  done
  echo "The guest fell silent." >&2
  exit 1
}

heading "Start a real libvirt daemon whose guests have no route out, and install the provider"
coproc daemon { exec scripts/libvirt-sandbox.sh "$work"; }
read -r -u "${daemon[0]}" url
enter "$work" examples/kvm/main.tf
export GLEBE_CONFIG=$work/config.toml GLEBE_PROFILE=local
run glebe profile add local --url "$url" --accelerator tcg
install_provider
printf 'image = "%s"\nnetwork = "user"\nmemory = "512MiB"\n' "$image" >terraform.tfvars

heading "From an image file to a running guest: examples/kvm/main.tf"
run tofu apply -auto-approve
exec {serial}<>"/proc/$daemon_PID/root$(virsh --connect "$url" ttyconsole db01)"
run glebe vm show db01

heading "The guest's serial port; without KVM it takes a moment to boot"
await_shell
in_guest hello

heading "More memory and a larger disk, while the guest runs"
changes=(-var memory=1GiB -var tables_size=50GiB)
run tofu apply -auto-approve "${changes[@]}"
in_guest 'sleep 2; hello; uptime'

heading "Clean up: lift the guard in an apply of its own, then destroy"
changes+=(-var protected=false)
run tofu apply -auto-approve "${changes[@]}" | only_outcome
run tofu destroy -auto-approve "${changes[@]}" | only_outcome
printf '\nDone. docs/libvirt.md shows how to use the libvirt of your own machine.\n'

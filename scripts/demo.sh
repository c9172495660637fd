#!/usr/bin/env bash
# A tour of Glebe against the lab. All that it makes is in .demo, which it removes at the end.
set -euo pipefail
cd "$(dirname "$0")/.."

tofu=$(scripts/tool.sh tofu)
echo "Building Glebe; the first build takes a few minutes." >&2
cargo build --locked
binaries=$(cd "${CARGO_TARGET_DIR:-target}/debug" && pwd)
work=$PWD/.demo

glebe() { "$binaries/glebe" "$@"; }
tofu() { "$tofu" "$@"; }

clean_up() {
  glebe lab down --dir "$work/lab" 2>/dev/null || true
  rm -rf "$work"
}

heading() { printf '\n\n== %s\n' "$*"; }

run() {
  printf '\n$ %s\n' "$*"
  "$@"
}

clean_up
trap clean_up EXIT
mkdir -p "$work"
cp examples/database/main.tf "$work"
cd "$work"
touch client.rc
# The user's own settings for the client stay out of it.
unset "${!TF_@}"
export TF_CLI_CONFIG_FILE=$work/client.rc TF_IN_AUTOMATION=1 TF_INPUT=0
[[ -t 1 ]] || export TF_CLI_ARGS=-no-color

heading "Start an emulated oVirt engine, and install the provider"
run glebe lab up --dir lab
exports=$(glebe lab env --dir lab)
eval "$exports"
glebe provider install --dir plugins >/dev/null 2>&1
tofu init -plugin-dir=plugins >/dev/null

heading "One resource makes the whole VM: examples/database/main.tf"
run tofu apply -auto-approve
run glebe vm show db01

heading "A live change: more memory and a larger disk, while the guest runs"
changes=(-var memory=16GiB -var tables_size=200GiB)
run tofu apply -auto-approve "${changes[@]}"

heading "A staged change: more cores need a boot, and the VM is reboot-protected"
changes+=(-var cpu_cores=2)
run tofu apply -auto-approve "${changes[@]}"
run glebe vm list
run glebe vm reboot --pending --yes
run glebe vm list

heading "A refused destroy: the VM is delete-protected"
if run tofu destroy -auto-approve "${changes[@]}"; then
  echo "The destroy should have been refused." >&2
  exit 1
fi

heading "Clean up: lift the guard in an apply of its own, then destroy"
changes+=(-var protected=false)
run tofu apply -auto-approve "${changes[@]}" | sed -n '/^\$ /p; /complete!/p'
run tofu destroy -auto-approve "${changes[@]}" | sed -n '/^\$ /p; /complete!/p'
run glebe lab down --dir lab
printf '\nDone. README.md shows how to connect to an engine of your own.\n'

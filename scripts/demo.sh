#!/usr/bin/env bash
# A tour of Glebe against the lab: VMs, zones, then the fabric. All that it makes is in .demo, which it removes at the end.
set -euo pipefail
# shellcheck source=scripts/tour.sh
source "$(dirname "${BASH_SOURCE[0]}")/tour.sh"

build
work=$PWD/.demo

clean_up() {
  glebe lab down --dir "$work/lab" 2>/dev/null || true
  rm -rf "$work"
}

must_fail() {
  if run "$@"; then
    echo "That should have failed." >&2
    exit 1
  fi
}

clean_up
trap clean_up EXIT
enter "$work" examples/database/main.tf

heading "Start an emulated oVirt engine, and install the provider"
run glebe lab up --dir lab
exports=$(glebe lab env --dir lab)
eval "$exports"
install_provider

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
must_fail tofu destroy -auto-approve "${changes[@]}"

heading "Clean up: lift the guard in an apply of its own, then destroy"
changes+=(-var protected=false)
run tofu apply -auto-approve "${changes[@]}" | only_outcome
run tofu destroy -auto-approve "${changes[@]}" | only_outcome
run glebe lab down --dir lab

heading "Start a root zone above the zones eu and us, each with an engine of its own"
rm -f main.tf terraform.tfstate*
cp ../examples/zones/main.tf .
run glebe lab up --dir lab --parts zones
exports=$(glebe lab env --dir lab)
eval "$exports"
run glebe zone tree
run glebe zone select region=us --cpus 8 --memory 64GiB

heading "One apply against the root places each VM by its requirements: examples/zones/main.tf"
run tofu apply -auto-approve | sed -n '/^\$ /p; /complete!/,$p'
run glebe vm list
run glebe zone info
run glebe vm metrics "$(glebe vm list | awk 'NR == 2 { print $1 }')" --span 10m
run glebe lab down --dir lab

heading "Start five emulated SONiC switches and three servers"
if ! run glebe lab up --dir lab --parts fabric 2>&1 | tee started; then
  grep -q "fabric needs" started || exit 1
  printf '\nThe tour ends here. On Debian, "sudo scripts/fabric-packages.sh" installs what the rest of it needs.\n'
  exit
fi
unset "${!ANSIBLE_@}"
export GLEBE_LOG_DIR=logs
inventory=(-i lab/inventory/hosts.yml)
leaf=lab/inventory/host_vars/Leaf02.yml

heading "An Ansible inventory describes the fabric; here is the plan for one leaf"
run glebe fabric validate "${inventory[@]}"
run glebe fabric plan "${inventory[@]}" -l Leaf02

heading "Build the fabric; only the recap is shown"
run glebe fabric apply "${inventory[@]}" 2>&1 | sed -n '/^\$ /p; /^error/p; /RECAP/,$p'

heading "server1 reaches server3 over VXLAN, two leaves and a spine away"
ping=(glebe lab exec --dir lab server1 -- ping -c 2 -W 1 172.16.1.3)
# BGP takes a moment to spread the routes.
for _ in {1..30}; do "${ping[@]}" >/dev/null && break; done
run "${ping[@]}"

heading "A second apply compares the running state, and changes nothing"
run glebe fabric apply "${inventory[@]}"

heading "A lockout: the management port moves to the wrong network, and the switch rolls back by itself"
cp "$leaf" good.yml
sed 's/192\.168\.10\./192.168.11./' good.yml >"$leaf"
must_fail glebe fabric apply "${inventory[@]}" --allow-disruptive --yes --verify-timeout 5s --rollback-after 10s

heading "With the mistake taken back, the switch answers and has nothing to change"
cp good.yml "$leaf"
run glebe fabric plan "${inventory[@]}" -l Leaf02 --detailed-exitcode
run glebe lab down --dir lab
printf '\nDone. README.md shows how to connect to an engine or switches of your own.\n'
